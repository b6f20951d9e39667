from knugi.comparisons.outcome import summary
from tests.comparisons.shops import BREADS


def test_what_many_pages_would_change_is_listed_and_fails_no_gate(staging, compare, boss):
    staging.edit("/bread/", "<title>", "<title>Fresh ")
    staging.edit("/bread/", "</h1>", "</h1><p>Baked today.</p>")
    staging.edit("/about", "<h1>", "<h1>All ")
    outcome = compare(limit=0)
    [change] = outcome.as_json()["site_changes"]
    reach = f"{len(BREADS)} of {len(BREADS)} pages like /bread/*"
    assert change["headline"] == f"{reach}: Title changed; gained the text “Baked today.”"
    assert outcome.verdict() == "passed"
    assert "Title changed" in summary(outcome)
    assert change["headline"] in boss.get(f"/admin/compare/?product_id={outcome.task.product_id}").text
