import pytest

from knugi import api
from tests.support.crawling import in_turn
from tests.support.sites import Answer, text


@pytest.mark.parametrize(("retries", "found"), [(1, {}), (0, {"h1_missing": "error"})])
def test_one_odd_answer_of_a_key_page_is_believed_only_without_retries(shop, staging, severities, retries, found):
    api.set_schedule(shop, retries=retries)
    sound = staging.pages["/"]
    staging.files["/"] = in_turn(Answer(sound.replace("h1>", "p>").encode()), Answer(sound.encode()))
    assert severities(limit=1) == found


def test_pages_that_are_gone_do_not_confirm_a_passing_refusal(shop, staging, compare):
    api.set_schedule(shop, retries=1)
    last = compare().pages[-1]["staging_url"].removeprefix(staging.root)
    staging.files |= {path: text("Gone", 404) for path in ("/about", "/blog/1", "/blog/2")}
    staging.files[last] = in_turn(text("No", 403), Answer(staging.pages[last].encode()))
    assert [(cause.code, cause.key) for cause in compare().causes] == [("http_error", "404")]


@pytest.mark.parametrize(("retries", "found"), [(1, {}), (0, {"link_broken": "error"})])
def test_one_odd_answer_of_a_link_is_believed_only_without_retries(shop, staging, severities, retries, found):
    api.set_schedule(shop, retries=retries)
    staging.files["/terms"] = in_turn(text("Gone", 404), staging.files["/terms"])
    assert severities() == found


def test_causes_come_in_the_inboxs_order(staging, compare):
    staging.edit("/bread/", '<meta name="description"[^>]*>', "")
    staging.edit("/blog/1", "h1>", "p>")
    staging.files["/about"] = text("Gone", 404)
    assert [cause.code for cause in compare().causes] == ["http_error", "description_missing", "h1_missing"]
