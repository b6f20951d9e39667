"""Incidents are stored as they happen, and a month that has ended stays as it was."""

import random
from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from knugi import api
from knugi.findings.accepting import accept, accept_code, reopen
from knugi.findings.incidents import recording
from knugi.findings.incidents.recording import record_all_incidents
from knugi.findings.priorities import set_code_severity
from knugi.models import DailyTotal, Finding, Incident, IncidentState, Notice, Product, Run
from knugi.models.incidents import IncidentCursor
from knugi.monthly_report.document import make_report
from knugi.totals import days
from tests.monthly_report.test_report_contents import read, rows
from tests.support.inn import Inn

NOINDEX = ("</head>", '<meta name="robots" content="noindex"></head>')
CHANGES = {
    "delete its pages": lambda product: product.pages.filter(url__regex="/[012]$").delete(),
    "delete ended findings": lambda product: product.findings.exclude(resolved_at=None).delete(),
    "reopen": lambda product: reopen(product.findings.all()),
    "accept": lambda product: accept(product.findings.all()),
    "accept always": lambda product: accept_code(product.pk, "became_noindex"),
    "lower": lambda product: set_code_severity(product, "became_noindex", "notice"),
    "raise a notice": lambda product: set_code_severity(product, "h1_repeated", "error"),
}


def html(month):
    return make_report(Product.objects.get(), date(2030, month, 1), "en").html


def eventful_june(story):
    """One incident is fixed, one accepted and one open."""
    story.crawl("06-01 09:00")
    story.crawl("06-03 09:00", noindex=[0])
    story.crawl("06-04 09:00")
    story.crawl("06-10 09:00", noindex=[1])
    accept(story.product.findings.open_errors())
    story.crawl("06-20 09:00", noindex=[1, 2])
    notice = {"code": "h1_repeated", "severity": "notice", "page": story.product.pages.last()}
    story.product.findings.create(opened_at=story.product.pages.last().checked_at, **notice)


@pytest.mark.parametrize("change", CHANGES)
def test_an_ended_month_stays_as_it_was_though_nobody_had_read_it(story, change):
    eventful_june(story)
    story.at("07-01 00:10")
    CHANGES[change](story.product)
    api.run_pass()
    summary, june = read(story, 6)
    assert rows(june, "Incidents") == [
        ["1 page", "June 3 09:00", "Fixed June 4 09:00", "24 hours"],
        ["1 page", "June 10 09:00", "Left as intended June 10 09:00", "–"],
        ["1 page", "June 20 09:00", "Not yet fixed", "–"],
    ]
    assert rows(june, "Still open") == [["1 page", "June 20, 2030"]]
    assert (summary[2], june.select(".bad rect")[-1].text) == ("One error remained, and needs attention.", "June 30: 1")


@pytest.mark.parametrize("seed", range(2))
def test_no_sequence_of_changes_alters_a_report_that_was_read(story, seed):
    eventful_june(story)
    story.at("07-02 09:00")
    before = html(6)
    for change in random.Random(seed).sample(list(CHANGES), len(CHANGES)):
        CHANGES[change](story.product)
        story.at("07-02 09:00")
        assert html(6) == before, change


def test_an_incident_whose_pages_are_deleted_ends_in_that_month_with_its_reach(story):
    story.crawl("06-01 09:00")
    story.crawl("06-20 09:00", noindex=[0, 1, 2])
    story.crawl("07-02 09:00", noindex=[1, 2])
    story.at("07-05 09:00")
    CHANGES["delete its pages"](story.product)
    api.run_pass()
    story.at("08-01 09:00")
    summary, july = read(story, 7)
    assert rows(july, "Incidents") == [["3 pages", "June 20 09:00", "Fixed (1)No longer tracked (2) July 5 09:00", "–"]]
    assert summary[2] == "No known error remained."
    assert rows(read(story, 8)[1], "Incidents") == []


def test_what_is_lowered_or_reopened_counts_in_the_month_in_which_that_was_done(story):
    eventful_june(story)
    story.at("06-30 23:00")
    set_code_severity(story.product, "became_noindex", "warning")
    story.at("07-01 01:00")
    set_code_severity(story.product, "became_noindex", None)
    reopen(story.product.findings.all())
    assert [row[1] for row in rows(read(story, 6)[1], "Incidents")] == ["June 3 09:00"]
    assert read(story, 7)[0][2] == "2 errors remained, with 1 cause, and need attention."


def test_earlier_months_are_filled_in_as_they_would_have_been_stored(story):
    eventful_june(story)
    story.crawl("07-09 09:00", noindex=[1, 3])
    story.crawl("09-09 09:00")
    story.at("10-01 09:00")
    stored = [html(month) for month in range(6, 11)]
    Finding.objects.update(incident=None)
    for model in (Incident, IncidentCursor):
        model.objects.all().delete()
    story.at("10-01 09:00")
    assert [html(month) for month in range(6, 11)] == stored


@pytest.fixture
def inn(story, site):
    story.product.pages.all().delete()
    inn = Inn(site)
    api.add_urls(story.product, inn.urls)
    story.at("06-01 09:00")
    api.crawl(story.product)
    return inn


def spot_check(story, time, paths):
    story.at(time)
    run = api.crawl(story.product, [story.site.url(path) for path in paths])
    Run.objects.filter(pk=run.pk).update(trigger="spot")
    Finding.objects.filter(code="became_noindex").update(widespread=True)


@pytest.mark.parametrize(("is_fixed_first", "reach"), [(True, "4 pages, sampled from 16"), (False, "16 pages")])
def test_a_sample_is_called_one_until_a_crawl_shows_the_true_reach(story, inn, monkeypatch, is_fixed_first, reach):
    inn.edit("/", *NOINDEX)
    with monkeypatch.context() as patch:  # until the run is marked as a spot check
        patch.setattr(recording, "record_incidents", lambda product, recount: None)
        spot_check(story, "06-02 09:00", ["/", "/room/1", "/room/2", "/news.php?id=1"])
    assert rows(read(story, 6)[1], "Still open") == [["4 pages, sampled from 16", "June 2, 2030"]]
    if is_fixed_first:
        inn.restore()
    story.at("06-15 09:00")
    api.crawl(story.product)
    assert [row[0] for row in rows(read(story, 6)[1], "Incidents")] == [reach]


def test_a_lost_head_is_one_incident_and_another_break_beside_it_is_its_own(story, inn):
    inn.edit("/room|/access|/$", "<head>.*</head>", "")
    inn.edit("/news", '<title>.*?</title><meta name="description"[^>]*>', "")
    inn.edit("/news.php.id=1", *NOINDEX)
    story.at("06-02 09:00")
    api.crawl(story.product)
    assert story.product.findings.open_errors().values("code").distinct().count() == 4
    summary, june = read(story, 6)
    assert summary[1] == "There were 2 incidents."
    assert sorted(row[0] for row in rows(june, "Incidents")) == ["1 page", "10 pages"]


def test_nothing_is_read_or_written_while_no_finding_changes(story):
    eventful_june(story)
    record_all_incidents()
    with CaptureQueriesContext(connection) as asked:
        record_all_incidents()
    assert [query["sql"][:6] for query in asked] == ["SELECT"] * 2


@pytest.mark.parametrize(
    ("module", "step", "model"), [(recording, "record_incidents", IncidentState), (days, "_store_days", DailyTotal)]
)
def test_one_products_fault_stops_no_other(story, make_product, monkeypatch, module, step, model):
    sound = getattr(module, step)
    monkeypatch.setattr(module, step, lambda product, **rest: sound(product, **rest) if product == other else 1 / 0)
    other = make_product("other", [story.site.url("/missing")], days="none")
    story.site.routes.clear()
    for product in (story.product, other):
        api.crawl(product)
    DailyTotal.objects.all().delete()
    api.run_pass()
    assert model.objects.count() == 1
    assert [notice.product for notice in Notice.objects.filter(cause__startswith="fault:")] == [story.product]
