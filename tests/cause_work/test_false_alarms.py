"""A false alarm leaves the report, also of months that have ended, and comes back when that is undone."""

from datetime import date

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone

from knugi import api
from knugi.console_links import admin_url
from knugi.monthly_report.contents import gather
from knugi.monthly_report.document import make_report
from tests.audit.reviewed import PRODUCT, jsonld
from tests.support.sites import text

JUNE, JULY = date(2030, 6, 1), date(2030, 7, 1)


def figures(story, month):
    """The reach of each incident, the open errors, and the most errors of any day."""
    contents = gather(story.product, month, timezone.now())
    most = max(day.errors for day in contents.totals)
    return [each.subjects for each in contents.incidents], contents.errors.findings, most


@pytest.fixture
def noindex(story):
    """Two pages became noindex in June, and are so still in July."""
    story.crawl("06-01 03:00")
    story.crawl("06-10 03:00", noindex=[0, 1])
    story.at("07-05 09:00")
    assert figures(story, JUNE) == ([2], 2, 2)
    return story.product.findings.filter(code="became_noindex")


def test_it_leaves_an_ended_month_and_comes_back_when_it_is_reopened(story, noindex):
    before = make_report(story.product, JUNE, "en").html
    api.accept(noindex)
    assert make_report(story.product, JUNE, "en").html == before
    api.reopen(noindex)
    api.accept(noindex, false_alarm=True)
    assert figures(story, JUNE) == figures(story, JULY) == ([], 0, 0)
    assert "noindex" not in BeautifulSoup(make_report(story.product, JUNE, "en").html, "html.parser").body.text
    api.reopen(noindex)
    assert make_report(story.product, JUNE, "en").html == before
    assert figures(story, JULY) == ([], 2, 2)


def test_the_real_part_of_an_incident_stays_also_once_the_false_alarm_is_deleted(story, noindex):
    api.accept(noindex.filter(page__url__endswith="/0"), false_alarm=True)
    assert story.site.url("/0") not in make_report(story.product, JUNE, "en").html
    story.crawl("07-06 03:00")
    assert (figures(story, JUNE), figures(story, JULY)) == (([1], 1, 1), ([1], 0, 1))
    story.product.pages.filter(url__endswith="/0").delete()
    story.at("08-02 09:00")
    assert (figures(story, JUNE), figures(story, JULY)) == (([1], 1, 1), ([1], 0, 1))


def test_days_on_which_it_was_accepted_as_intended_keep_their_real_errors(story, noindex):
    first = noindex.filter(page__url__endswith="/0")
    api.accept(first)
    story.at("07-09 09:00")
    api.reopen(first)
    api.accept(first, false_alarm=True)
    assert {day.errors for day in gather(story.product, JULY, timezone.now()).totals} == {1}


def test_pages_and_rich_results_that_it_took_away_count_as_sound(story):
    story.crawl("06-01 03:00", head=jsonld(PRODUCT))
    story.crawl("06-09 03:00", head=jsonld(PRODUCT | {"name": ""}))
    story.site.routes["/0"] = text("Not for robots", 403)
    api.crawl(story.product)
    story.at("07-05 09:00")

    def last_days():
        days = (gather(story.product, month, timezone.now()).totals[-1] for month in (JUNE, JULY))
        return [(day.indexable, day.rich_results) for day in days]

    assert last_days() == [(3, {"Product": [3, 3]})] * 2
    api.accept(story.product.findings.all(), false_alarm=True)
    assert last_days() == [(4, {"Product": [4, 0]})] * 2
    api.reopen(story.product.findings.all())
    assert last_days() == [(3, {"Product": [3, 3]})] * 2


def test_the_screens_ask_why_and_can_take_it_back_after_the_incident_has_ended(story, noindex, member):
    editor = member("Editor", story.product)
    cause = {"product_id": story.product.pk, "code": "became_noindex", "key": ""}

    def page():
        return BeautifulSoup(editor.get(admin_url("knugi_finding_changelist", **cause)).text, "html.parser")

    assert [each["value"] for each in page().select("[name=reason][required] option")] == [
        "",
        "intended",
        "false_alarm",
    ]
    assert editor.post(admin_url("accept"), cause | {"do": "accept-code", "reason": "other"}).status_code == 400
    editor.post(admin_url("accept"), cause | {"do": "accept-code", "reason": "false_alarm"})
    story.crawl("07-05 10:00", noindex=[0, 1, 2])
    assert [each.false_alarm for each in noindex] == [True] * 3
    story.crawl("07-06 03:00")
    for label, expected in (("Undo", ([2], 2, 2)), ("It was a false alarm", ([], 0, 0))):
        form = page().select("#incidents form")[-1]
        assert form.button.text == label
        editor.post(form["action"], {each["name"]: each.get("value", "") for each in form.select("[name]")})
        assert figures(story, JUNE) == expected


def test_it_takes_its_site_change_with_it_and_leaves_the_rest_of_the_deploy(story):
    story.crawl("06-01 03:00")
    story.crawl("06-10 03:00", noindex=range(4))
    story.crawl("06-11 03:00")
    story.crawl("06-20 03:00", noindex=range(4), head='<meta name="generator" content="Oak">')
    story.at("07-05 09:00")

    def changed():
        changes = gather(story.product, JUNE, timezone.now()).changes
        assert changes.count == len(changes.listed)
        return [("noindex" in str(lines), "generator" in str(lines)) for _seen, lines in changes.listed]

    assert changed() == [(True, False), (True, False), (True, True)]
    api.accept(story.product.findings.all(), false_alarm=True)
    assert changed()[2] == (False, True)
    api.reopen(story.product.findings.all())
    assert changed()[2] == (True, True)
    api.set_false_alarm(story.product.incidents.filter(code="became_noindex").first(), True)
    assert changed() == [(True, False), (True, True)]
    story.delete_results()
    assert changed() == [(True, False), (True, True)]
