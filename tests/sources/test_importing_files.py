import gzip
import io
import subprocess
import sys

import pytest
from django.core.management import CommandError

from knugi import api
from knugi.exports.tables import TABLES
from knugi.exports.writers import FORMATS, write_rows
from knugi.models import Task
from knugi.models.sources import Source, Upload
from knugi.sources import collector, importing
from knugi.workers.foreground import run_now
from tests.sources.helpers import import_urls, paths
from tests.support.installation import ROOT


@pytest.fixture
def shop(make_product):
    return make_product()


@pytest.fixture
def file(tmp_path):
    def write(content, name="urls.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def load(product, source, **options):
    options["source"] = str(source)
    return run_now(lambda: Task.objects.create(kind=Task.Kind.LOAD, product=product, options=options))


def test_a_bad_row_is_reported_and_the_rest_is_kept(shop, file):
    told = import_urls("shop", file("https://a.test/b\nftp://a.test/x\nHTTPS://A.test/b#top\nhttps://a.test/商品\n"))
    assert paths(shop) == ["/b", "/%E5%95%86%E5%93%81"]
    assert shop.pages.filter(decoded_url__contains="商品").count() == 1
    assert "Line 2: “ftp://a.test/x” was refused. The URL must start with http" in told
    task = Task.objects.get()
    assert (task.state, task.done, task.output["added"], task.output["refused"]) == ("succeeded", 2, 2, 1)
    assert not Upload.objects.exists()


def test_importing_twice_adds_nothing(shop, file, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 2)
    urls = file("".join(f"https://a.test/{number}\n" for number in range(5)))
    assert "Added: 5. Already known: 0." in import_urls("shop", urls)
    assert "Added: 0. Already known: 5." in import_urls("shop", urls)
    assert shop.pages.count() == 5


@pytest.mark.parametrize(("content", "cause"), [("", "empty"), ("name\nhello\n", "no URL"), ("<urlset/>", "no URL")])
def test_a_source_without_a_url_is_an_error(shop, file, content, cause):
    with pytest.raises(CommandError, match=cause):
        import_urls("shop", file(content))


def test_a_missing_file_is_named(shop, tmp_path):
    with pytest.raises(CommandError, match=r"nothing\.csv cannot be read"):
        import_urls("shop", tmp_path / "nothing.csv")


def test_a_column_can_be_chosen_before_or_after_the_file(shop, file):
    table = file("old,new\nhttps://a.test/1,https://a.test/2\n")
    with pytest.raises(CommandError, match=r"old.*new"):
        import_urls("shop", table)
    import_urls("shop", "--column", "new", table)
    import_urls("shop", table, "--column", "A")
    assert paths(shop) == ["/2", "/1"]


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_marks_retired_pages_and_its_import_leaves_them_retired(make_product, file, format):
    shop = make_product(urls=["https://a.test/live", "https://a.test/gone"])
    shop.pages.filter(url__endswith="gone").update(retired=True)
    table = TABLES["urls"]
    write_rows(exported := io.BytesIO(), format, table.columns, table.rows(shop.pages.all()))
    told = import_urls("shop", file(exported.getvalue(), f"urls.{format}"))
    assert "Already known: 1. Refused: 0.\nMarked as retired in the file, and left out: 1." in told
    assert paths(shop) == ["/live"]


def test_a_dry_run_changes_nothing(shop, file):
    assert "Would add: 1." in import_urls("shop", file("https://a.test/1"), "--dry-run", "--keep")
    assert (shop.pages.count(), Source.objects.count(), Upload.objects.count()) == (0, 0, 0)


def test_patterns_are_kept_and_applied(shop, file):
    assert (
        import_urls("shop", "--include", "/p/", "--exclude", "下書き")
        == "source: none\ninclude: /p/\nexclude: 下書き\n"
    )
    urls = file("https://a.test/p/1\nhttps://a.test/p/下書き\nhttps://a.test/about\n")
    assert "folder: 2." in import_urls("shop", urls)
    assert paths(shop) == ["/p/1"]
    import_urls("shop", urls, "--include", "")
    assert paths(shop) == ["/p/1", "/about"]


def test_a_file_that_is_cut_short_gives_its_first_part_and_fails(shop, file):
    packed = gzip.compress("".join(f"https://a.test/{number}/end\n" for number in range(3000)).encode())
    with pytest.raises(CommandError, match="cut short"):
        import_urls("shop", file(packed[:-1000]))
    assert 0 < len(paths(shop)) < 3000
    assert all(path.endswith("/end") for path in paths(shop))


def test_past_the_limit_nothing_is_added(shop, file, monkeypatch):
    monkeypatch.setattr(collector, "MAX_URLS", 3)
    with pytest.raises(CommandError, match="at most 3 URLs"):
        import_urls("shop", file("".join(f"https://a.test/{number}\n" for number in range(4))))
    assert paths(shop) == []


def test_only_so_many_refused_rows_are_logged_but_all_are_counted(shop, file, monkeypatch):
    monkeypatch.setattr(collector, "MAX_NOTES", 2)
    told = import_urls("shop", file("https://a.test/\n" + "ftp://a.test/\n" * 5))
    assert (told.count("was refused"), "not shown: 3." in told, "Refused: 5." in told) == (2, True, True)


def test_standard_input_is_read_as_bytes(shop, installation):
    command = [sys.executable, "manage.py", "import_urls", "shop", "-"]
    subprocess.run(command, input="https://a.test/あ\r\n".encode("cp932"), cwd=ROOT, env=installation.env, check=True)
    assert paths(shop) == ["/%E3%81%82"]


def test_adding_a_retired_page_by_hand_brings_it_back(shop):
    assert api.add_urls(shop, ["https://a.test/1", "https://a.test/1#x"]) == 1
    shop.pages.update(retired=True)
    assert api.add_urls(shop, ["https://a.test/1"]) == 1
    assert paths(shop) == ["/1"]


def test_a_load_adds_and_dates_pages_and_retires_none(shop, file):
    load(shop, file("url,lastmod\nhttps://a.test/1,2026-01-01T00:00:00Z\nhttps://a.test/2,\n"), confined=False)
    load(shop, file("url,lastmod\nhttps://a.test/1,2026-02-01T00:00:00Z\n"), confined=False)
    assert paths(shop, unlisted_at=None) == ["/1", "/2"]
    assert shop.pages.get(url="https://a.test/1").lastmod.month == 2


def test_a_load_from_the_console_cannot_read_the_servers_files(shop, file):
    task = load(shop, file("https://a.test/secret"), confined=True)
    assert (task.state, paths(shop)) == ("failed", [])
    assert "exports" in str(task.error)
