"""What is news, and what only repeats what a channel or a person knows."""

import pytest
from django.apps import apps
from django.utils import timezone

from knugi import api
from knugi.alerts import errors
from knugi.alerts.outbox import post
from knugi.audit.codes import advice
from knugi.findings.accepting import accept, accept_code, reopen
from knugi.findings.priorities import set_code_severity, set_key_pages
from knugi.findings.store import resolve
from knugi.migrations import _0005_data
from knugi.models import Finding, Run
from knugi.tasks.ending import finish
from tests.support.sites import html, redirect, text

pytestmark = pytest.mark.usefixtures("clock", "channel")

GONE, FAILING, MENDED = text("Gone", 404), text("Oops", 500), None
NOINDEX = html("Page", '<meta name="robots" content="noindex">')


def page_errors(product, count, **fields):
    """One error on each of so many pages that are added for it."""
    start = product.pages.count()
    urls = [f"{product.pages.first().url}/{number}" for number in range(start, start + count)]
    api.add_urls(product, urls)
    product.pages.update(checked_at=timezone.now())
    values = {"code": "http_error", "key": "404", "severity": "error", "values": {"url": "x", "status": 404}} | fields
    Finding.objects.bulk_create(
        Finding(product=product, page=page, opened_at=timezone.now(), **values)
        for page in product.pages.filter(url__in=urls)
    )


@pytest.mark.parametrize("is_flapping", [False, True])
def test_a_key_page_that_joins_a_told_cause_is_told_at_once_and_named_first(shop, site, deploy, heard, is_flapping):
    site.routes["/"] = html("Home")
    api.add_urls(shop, [site.url("/")])
    for answer in (GONE, MENDED, GONE, MENDED, GONE) if is_flapping else (GONE,):
        deploy(shop, answer, 0, 1, 2)
    heard()
    site.routes["/"] = GONE
    deploy(shop, GONE, 3)
    assert heard() == ["New errors: 5"]
    assert heard.causes[0]["pages"][0]["url"] == site.url("/")


def test_a_key_page_that_comes_and_goes_is_held(shop, deploy, heard):
    set_key_pages(shop.pages.values_list("pk", flat=True), marked=True)
    for answer in (GONE, MENDED) * 4 + (GONE,):
        deploy(shop, answer, 0)
    assert len(heard()) == 5


def test_a_key_page_that_comes_and_goes_beside_lasting_errors_is_told_twice(shop, site, deploy, heard):
    set_key_pages([shop.pages.get(url=site.url("/p/4")).pk], marked=True)
    deploy(shop, GONE, 0, 1)
    heard()
    for answer in (GONE, MENDED) * 4:
        deploy(shop, answer, 4)
    assert heard() == ["New errors: 3"] * 2


def test_key_pages_in_mid_crawl_bring_one_more_message_and_not_one_each(shop, heard):
    Run.objects.create(kind="crawl", product=shop, interval_seconds=0, total=0)
    page_errors(shop, 3)
    heard()
    for subjects in (["New errors: 4 so far"], []):
        page_errors(shop, 1)
        set_key_pages([shop.pages.latest("pk").pk], marked=True)
        assert heard() == subjects


def test_each_stylesheet_that_fails_is_told_at_once_and_the_widest_leads(shop, heard):
    fields = {"code": "asset_broken", "key": "404", "severity": "error", "subject_kind": "target"}
    for names, subject in [("a", "New errors: 1"), ("bc", "New errors: 3")]:
        for name in names:
            values = {"cause": "", "status": 404, "count": 145 if name == "c" else 1, "page": "x"}
            shop.findings.create(
                subject=f"http://example.com/{name}", opened_at=timezone.now(), values=values, **fields
            )
        assert heard() == [subject]
    assert heard.causes[0]["pages"][0]["url"] == "http://example.com/c"
    resolve(shop.findings.open_errors())
    assert (heard(), heard.causes[0]["label"]) == (["Fixed: 3"], "A stylesheet or script fails (404) (3 files)")


@pytest.mark.parametrize(
    ("do", "undo"),
    [
        (lambda shop: accept(shop.findings.open_errors()), lambda shop: reopen(shop.findings.all())),
        (
            lambda shop: set_code_severity(shop, "http_error", "warning"),
            lambda shop: set_code_severity(shop, "http_error", None),
        ),
    ],
    ids=["accept", "lower"],
)
def test_what_a_person_does_is_no_news_and_makes_nothing_come_and_go(shop, deploy, heard, do, undo):
    deploy(shop, GONE, 0, 1)
    heard()
    for action in (do, undo) * 3:
        action(shop)
        assert heard() == []
    for answer, pages, subject in [
        (MENDED, [0, 1], "Fixed: 2"),
        (GONE, [2], "New errors: 1"),
        (MENDED, [2], "Fixed: 1"),
    ]:
        deploy(shop, answer, *pages)
        assert heard() == [subject]
        assert not heard.causes[0]["flapping"]


def test_breaks_that_are_each_accepted_do_not_come_and_go(shop, deploy, heard):
    for number in range(4):
        deploy(shop, GONE, number)
        assert (heard(), heard.causes[0]["flapping"]) == (["New errors: 1"], False)
        accept(shop.findings.open_errors())
        assert heard() == []


def test_the_fix_of_some_is_told_when_the_rest_is_accepted(shop, deploy, heard):
    deploy(shop, GONE, 0, 1, 2)
    deploy(shop, MENDED, 0)
    heard()
    accept_code(shop.pk, "http_error")
    assert heard() == ["Fixed: 1"]


def test_an_end_without_a_fix_has_its_one_reason(shop, deploy, heard):
    deploy(shop, GONE, 0, 1)
    heard()
    deploy(shop, FAILING, 0, 1)
    assert heard() == ["New errors: 2 / Ended without a fix: 2"]
    assert heard.causes[1]["note"] == "Another problem has taken its place: The page answers 5xx."
    shop.pages.all().delete()
    assert heard() == ["Ended without a fix: 2"]
    assert heard.causes[0]["note"] == "What it was found on is no longer watched."


@pytest.mark.parametrize(
    ("broken", "hiders"),
    [(GONE, [FAILING]), (GONE, [FAILING, text("Forbidden", 403)]), (NOINDEX, [redirect("/p/4", 301)])],
    ids=["one", "two in a row", "a warning"],
)
def test_a_cause_that_another_hid_is_not_new_again(shop, deploy, heard, broken, hiders):
    deploy(shop, broken, 0, 1)
    heard()
    code = heard.causes[0]["code"]
    for answer in hiders:
        deploy(shop, answer, 0, 1)
        heard(24)
    deploy(shop, broken, 0, 1)
    (subject,) = heard()
    assert (subject.partition(" / ")[0], heard.causes[0]["code"]) == ("Still there: 2", code)
    assert heard(24) == []
    deploy(shop, MENDED, 0, 1)
    assert heard() == ["Fixed: 2"]


def test_a_cause_that_was_partly_hidden_returns_in_silence(shop, deploy, heard):
    deploy(shop, GONE, 0, 1, 2, 3)
    deploy(shop, FAILING, 0, 1, 2)
    heard(24)
    deploy(shop, GONE, 0, 1, 2)
    assert heard() == ["Ended without a fix: 3"]
    assert heard(72) == []


def test_a_page_that_was_well_in_between_has_broken_anew(shop, deploy, heard):
    for answer in (GONE, FAILING, MENDED, FAILING):
        deploy(shop, answer, 0)
        heard(24)
    deploy(shop, GONE, 0)
    assert heard() == ["New errors: 1 / Ended without a fix: 1"]


@pytest.mark.parametrize("first", [False, True])
def test_a_page_a_day_is_new_once_and_every_page_is_told_in_the_end(shop, heard, clock, first):
    told = {}
    for day in range(1, 15):
        if day <= 11:
            page_errors(shop, 1, from_first_crawl=first)
        if subjects := heard():
            told[day] = subjects
        clock.shift(24 * 3600 + 1)
    opening, more = ("Errors found by first crawls: 1" if first else "New errors: 1"), "More of a known error: "
    assert told == {1: [opening], 2: [more + "1"], 9: [more + "7"], 13: [more + "2"]}
    page_errors(shop, 1, from_first_crawl=first)
    assert heard()[0].startswith(opening[:-1])


def test_a_leap_after_slow_growth_is_told_at_once(shop, heard):
    for _ in range(3):
        page_errors(shop, 1)
        heard()
        heard(25)
    page_errors(shop, 3)
    assert heard() == ["New errors: 6"]


def test_a_message_has_one_count_though_the_crawl_records_more_meanwhile(shop, heard, monkeypatch):
    run = Run.objects.create(kind="crawl", product=shop, interval_seconds=0, total=0)
    page_errors(shop, 3)
    page_errors(shop, 2, severity="warning")
    read = errors.read_causes

    def overtaken(*args):
        monkeypatch.undo()
        causes = read(*args)
        page_errors(shop, 4)
        return causes

    monkeypatch.setattr(errors, "read_causes", overtaken)
    assert heard() == ["New errors: 9 so far"]
    assert (heard.causes[0]["count"], "9 of 14" in heard.causes[0]["label"]) == (9, True)
    finish(run, "succeeded")
    assert heard() == ["New errors: 7"]
    assert heard.causes[0]["note"] == "This is the whole count. Of these, only warnings: 2."


def test_causes_come_in_the_order_of_their_harm_and_each_with_its_advice(shop, site, heard):
    page_errors(shop, 3)
    down = {"code": "host_down", "severity": "error", "subject_kind": "host", "values": {"cause": "dns"}}
    shop.findings.create(key=site.origin, subject=site.url("/"), opened_at=timezone.now(), **down)
    heard()
    assert [cause["advice"] for cause in heard.causes] == [str(advice("host_down")), str(advice("http_error"))]


def test_a_stored_message_about_removed_pages_is_sent_after_the_upgrade(shop, channel, heard):
    item = {"code": "removed_failing", "key": "", "title": ["Gone", {}], "count": 2, "examples": []}
    post(channel, shop, [{"kind": kind, "causes": 1, "count": 2, "items": [item]} for kind in ("new", "left")])
    _0005_data._reword_stored_messages(apps)
    assert heard() == ["New errors: 4"]
    assert [cause["label"] for cause in heard.causes] == ["Gone (2 pages)"] * 2
