import pytest

from knugi import api
from knugi.messages import Refusal
from knugi.models import HistoryEntry, Task
from knugi.sources import importing
from knugi.tasks.ending import cancel


def test_the_pages_that_it_had_added_are_in_the_history(make_product, tmp_path, monkeypatch):
    shop = make_product(days="none")
    (file := tmp_path / "urls.txt").write_text("".join(f"https://a.test/{number}\n" for number in range(5)))
    make_batch = importing.Batch

    def cancel_during_the_first(*args, **how):
        cancel(Task.objects.get())
        return make_batch(*args, **how)

    monkeypatch.setattr(importing, "BATCH", 2)
    monkeypatch.setattr(importing, "Batch", cancel_during_the_first)
    with pytest.raises(Refusal):
        api.import_urls(shop, file)
    assert (Task.objects.get().state, shop.pages.count()) == ("cancelled", 2)
    imports = [entry.action[1] for entry in HistoryEntry.objects.all() if entry.action[0].startswith("Imported")]
    assert [values["added"] for values in imports] == [2]
