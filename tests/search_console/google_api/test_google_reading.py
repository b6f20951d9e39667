"""The daily reading, Google's verdict, and a lost access."""

import io
import json
import time
from datetime import UTC, date, datetime, timedelta

import pytest
from django.utils import timezone

from knugi import api
from knugi.alerts.errors import ErrorNews
from knugi.crawl.gate import CrawlGate
from knugi.crawl.runs import start_run
from knugi.findings.causes import causes
from knugi.models import Finding, Notice, PageGroup, Run, Task
from knugi.models.alerts import Channel
from knugi.models.google import Inspection
from knugi.search_console.google.connecting import connect
from knugi.search_console.google.verdicts import fault_of
from knugi.workers.cron_pass import make_pass
from tests.support.search_console import error, excluded, indexed
from tests.support.sites import html, text

SHOP = "https://shop.test"
ITEMS = [f"/item/{n}" for n in range(40)]
JUNE_2, JUNE_3 = "2030-06-02T00:00:00Z", "2030-06-03T00:00:00Z"


def found(product):
    """The open findings of Google's, as the severity and the code of each path."""
    rows = product.findings.filter(state="open", code__startswith="google_")
    return {each.url.removeprefix(SHOP): f"{each.severity} {each.code.removeprefix('google_')}" for each in rows}


def say_of(google, answers):
    google.says = lambda url: answers.get(url.removeprefix(SHOP)) or indexed(url)


def group(product, prefix):
    made = PageGroup.objects.create(product=product, pattern=f"{prefix}*")
    product.pages.filter(url__startswith=SHOP + prefix).update(group=made)


@pytest.fixture
def shop(connected, read):
    """Google has found its front page and its sample sound."""
    product = connected(["/", *ITEMS])
    group(product, "/item/")
    read(product, 1)
    return product


@pytest.fixture
def live_shop(make_product, site, sites, google, clock):
    """It is crawled by passes, and alerts a webhook. `told()` gives the kind and the code of each cause told."""
    product = make_product("shop", [site.url("/"), *site.fill(3)], address=site.origin)
    site.routes["/"], hook = html("Front"), sites(2)
    hook.routes["/"] = text("ok")
    Channel.objects.create(product=product, kind="webhook", target=hook.url("/"))
    google.properties, google.pages = {site.url("/"): "SITE_FULL_USER"}, {site.url("/p/1"): 7}
    connect(product, google.key_file())
    make_pass(io.StringIO())
    sections = lambda: (part for hit in hook.log for part in json.loads(hit.body)["sections"])  # noqa: E731
    product.told = lambda: [(part["kind"], cause["code"]) for part in sections() for cause in part["causes"]]
    return product


def test_a_pass_reads_once_a_day_and_alerts_what_google_says(live_shop, site, google, clock):
    assert live_shop.pages.get(url=site.url("/p/1")).clicks == 7 and len(google.inspected()) == 4
    google.calls.clear()
    clock(1, 4)
    make_pass(io.StringIO())
    assert google.calls == live_shop.told() == []

    google.says = lambda url: excluded(JUNE_2, "ACCESS_FORBIDDEN")
    clock(2)
    make_pass(io.StringIO())
    assert live_shop.told() == [("new", "google_refused")]
    assert CrawlGate(Run.objects.last(), "error").why_failing() is None

    google.says = lambda url: indexed(url, JUNE_3)
    clock(3)
    make_pass(io.StringIO())
    assert live_shop.told()[1:] == [("fixed", "google_refused")]


def test_a_break_that_the_same_pass_sees_is_told_once(live_shop, site, google, clock):
    def slowly_gone(request):
        time.sleep(0.5)
        return text("Gone", 404)

    site.routes["/"] = slowly_gone
    google.says = lambda url: excluded(JUNE_2, "NOT_FOUND") if url == site.url("/") else indexed(url)
    clock(2)
    make_pass(io.StringIO())
    assert live_shop.told() == [("new", "http_error")]
    assert not live_shop.findings.filter(code__startswith="google_").exists()


@pytest.mark.parametrize(("status", "code"), [(404, "http_error"), (200, "google_failed")])
def test_between_run_days_knugi_looks_at_what_google_faults(live_shop, site, google, clock, status, code):
    api.set_schedule(live_shop, days="none")
    if status == 404:
        site.routes["/"] = text("Gone", 404)
    google.says = lambda url: excluded(JUNE_2, "NOT_FOUND") if url == site.url("/") else indexed(url)
    for day in (2, 3):
        clock(day)
        make_pass(io.StringIO())
    assert [run.done for run in Run.objects.order_by("pk")] == [4, 1]
    api.crawl(live_shop)
    assert live_shop.told() == [("new", code)]


def test_a_page_that_knugi_did_not_get_to_is_not_judged(shop, google, read, monkeypatch):
    monkeypatch.setattr("knugi.search_console.google.reading._CRAWL_PATIENCE_SECONDS", 0)
    api.set_schedule(shop, enabled=True)
    say_of(google, {"/": excluded(JUNE_2, "NOT_FOUND")})
    read(shop, 2)
    assert found(shop) == {} and Run.objects.get().total == 1


def test_a_crawl_that_goes_on_does_not_make_googles_count_a_part(shop, google, read):
    say_of(google, {"/": excluded(JUNE_2, "ACCESS_FORBIDDEN")})
    read(shop, 2)
    start_run(shop)
    (section,) = ErrorNews(shop, timezone.now()).sections
    assert (section["count"], section["mid_crawl"]) == (1, False)


def test_a_headline_counts_against_the_sample(shop, google, read):
    say_of(google, dict.fromkeys(ITEMS[:5], excluded(JUNE_2, "ACCESS_FORBIDDEN")))
    read(shop, 2)
    (cause,) = causes(shop.findings.all(), most=9)
    assert str(cause.description.headline) == "Google is refused (5 of 9 sampled pages like /item/*); the group has 40"


@pytest.mark.parametrize(
    ("own", "state", "fetch", "told"),
    [
        ("googlebot_refused", "open", "ACCESS_FORBIDDEN", []),
        ("googlebot_refused", "accepted", "ACCESS_FORBIDDEN", ["/", ITEMS[0]]),
        ("browser_blank", "open", "SOFT_404", ["/"]),
        ("browser_blank", "open", "ACCESS_FORBIDDEN", ["/", ITEMS[0]]),
    ],
)
def test_what_knugi_saw_as_googlebot_or_in_a_browser_is_not_told_again(shop, google, read, own, state, fetch, told):
    page = shop.pages.get(url=SHOP + ITEMS[30])
    subject = {"page": page} if own == "browser_blank" else {"subject_kind": "product"}
    shop.findings.create(code=own, state=state, severity="error", opened_at=timezone.now(), **subject)
    say_of(google, dict.fromkeys(["/", ITEMS[0]], excluded(JUNE_2, fetch)))
    read(shop, 2)
    assert sorted(found(shop)) == told


def test_a_lost_permission_is_one_alert_and_fails_no_crawl(live_shop, site, google, clock):
    google.properties = {}
    for day in (2, 3):
        clock(day)
        make_pass(io.StringIO())
    assert live_shop.told() == [("new", "google_no_access")] and not Notice.objects.exists()
    assert [(run.state, run.done) for run in Run.objects.all()] == [("succeeded", 4)] * 3
    assert live_shop.pages.get(url=site.url("/p/1")).clicks == 7


def test_a_spent_quota_is_tried_again_by_the_next_pass(connected, google, clock):
    product = connected()
    google.failing["index.inspect"] = error(429, "rateLimitExceeded")
    make_pass(io.StringIO())
    assert found(product) == {"": "warning quota_spent"}
    google.failing, google.calls = {}, []
    clock(1, 4)
    make_pass(io.StringIO())
    assert found(product) == {} and google.inspected() and not google.asked("searchanalytics.query")


def test_sixteen_months_at_first_and_28_final_days_by_page(connected, google, read):
    product = connected()
    google.pages, google.days = {f"{SHOP}/": 280}, {date(2030, 5, 29) - timedelta(days=n): 10 for n in range(600)}
    read(product, 1)
    assert 480 < product.search_days.count() < 490
    by_page = google.asked("searchanalytics.query")[-1]
    assert (by_page["startDate"], by_page["endDate"], by_page["dataState"]) == ("2030-05-02", "2030-05-29", "FINAL")
    assert product.pages.values_list("clicks", "impressions").get() == (280, 5600)

    read(product, 2)
    assert google.asked("searchanalytics.query")[0]["startDate"] == "2030-05-01"
    assert product.search_days.latest("day").day == date(2030, 5, 29)  # the days since may only be late
    google.pages = {}
    read(product, 10)
    assert product.search_days.filter(clicks=0).count() == 4 and product.pages.get().clicks == 280


def test_a_property_of_50000_pages(connected, google, read):
    product = connected(["/", "/item/0", "/item/49999"])
    google.pages = {f"{SHOP}/item/{n}": 50_000 - n for n in range(50_000)}
    assert read(product, 1).state == "succeeded"
    assert product.search_pages.count() == 50_000 and product.pages.get(url__endswith="49999").clicks == 1
    assert len(google.asked("searchanalytics.query")) <= 12


@pytest.mark.parametrize(
    ("states", "code"),
    [
        ({"verdict": "PASS", "fetch_state": "SUCCESSFUL", "chosen_canonical": "https://shop.test/a"}, None),
        ({"verdict": "PASS", "robots_state": "DISALLOWED"}, "google_refused"),
        ({"verdict": "NEUTRAL", "fetch_state": "ACCESS_DENIED"}, "google_refused"),
        ({"verdict": "FAIL", "fetch_state": "SERVER_ERROR"}, "google_failed"),
        ({"verdict": "NEUTRAL", "fetch_state": "SOFT_404"}, "google_failed"),
        ({"verdict": "FAIL", "fetch_state": "INTERNAL_CRAWL_ERROR"}, None),
        ({"verdict": "NEUTRAL", "indexing_state": "BLOCKED_BY_HTTP_HEADER"}, "google_dropped"),
        ({"verdict": "NEUTRAL", "coverage": "Submitted and indexed"}, "google_dropped"),
        ({"verdict": "NEUTRAL", "chosen_canonical": "https://shop.test/b"}, "google_canonical"),
        ({}, None),
    ],
)
def test_what_an_answer_shows(states, code):
    assert (fault_of(Inspection(**states), f"{SHOP}/a") or [None])[0] == code


@pytest.mark.parametrize(
    ("fetch", "code"), [("ACCESS_FORBIDDEN", "refused"), ("SERVER_ERROR", "failed"), ("SUCCESSFUL", "dropped")]
)
def test_a_key_page_or_most_of_a_sample_is_an_error(shop, google, read, fetch, code):
    say_of(google, dict.fromkeys(["/", *ITEMS[:4]], excluded(JUNE_2, fetch)))
    read(shop, 2)
    assert found(shop) == {"/": f"error {code}"} | dict.fromkeys(ITEMS[:4], f"warning {code}")
    assert "Google’s crawl of 2030-06-02: " in shop.findings.first().detail
    say_of(google, dict.fromkeys(ITEMS[:5], excluded(JUNE_3, fetch)) | {"/": indexed(f"{SHOP}/", JUNE_3)})
    read(shop, 12)
    assert found(shop) == dict.fromkeys(ITEMS[:5], f"error {code}")


def test_pages_lost_one_by_one_never_add_up(shop, google, read):
    say_of(google, dict.fromkeys(ITEMS[:4], excluded(JUNE_2)))
    read(shop, 2)
    shop.findings.update(opened_at=timezone.now() - timedelta(days=40))
    say_of(google, dict.fromkeys(ITEMS[:6], excluded(JUNE_3)))
    read(shop, 3)
    assert set(found(shop).values()) == {"warning dropped"} and len(google.inspected()) == 1 + 4 + 9


@pytest.mark.parametrize(
    "answer",
    [
        excluded("2030-06-01T00:00:00Z"),
        excluded("2030-05-20T00:00:00Z", "SERVER_ERROR"),
        excluded("1970-01-01T00:00:00Z", "PAGE_FETCH_STATE_UNSPECIFIED"),
        {"verdict": "NEUTRAL", "coverageState": "URL is unknown to Google"},
        {"verdict": "VERDICT_UNSPECIFIED", "lastCrawlTime": JUNE_2},
    ],
)
def test_without_a_newer_crawl_or_a_verdict_nothing_is_judged(shop, google, read, answer):
    google.says = lambda url: answer
    read(shop, 2)
    assert found(shop) == {}


def test_an_older_or_an_empty_answer_resolves_nothing(shop, google, read):
    for day, answer in enumerate((excluded(JUNE_2), indexed(f"{SHOP}/"), {"verdict": "VERDICT_UNSPECIFIED"}), 2):
        say_of(google, {"/": answer})
        read(shop, day)
        assert found(shop) == {"/": "error dropped"}


def test_what_was_always_so_is_no_regression(connected, google, read):
    product = connected(["/", *ITEMS[:5]])
    for day, crawled in ((2, JUNE_2), (3, JUNE_3)):
        say_of(google, dict.fromkeys(ITEMS, excluded(crawled)) | {"/": excluded(crawled, "ACCESS_FORBIDDEN")})
        read(product, day)
    assert found(product) == {"/": "warning refused"} and product.findings.get().from_first_crawl


def test_a_fault_that_knugi_sees_takes_the_place_of_googles(shop, google, read):
    say_of(google, {"/": excluded(JUNE_2, "NOT_FOUND")})
    read(shop, 2)
    shop.pages.filter(url=f"{SHOP}/").update(verdict="http_error")
    read(shop, 3)
    assert shop.findings.get().state == "closed"


@pytest.mark.parametrize("subject", ["page", "host"])
def test_google_meeting_a_break_that_was_told_and_fixed_is_no_second_one(shop, google, read, subject):
    times = {"opened_at": datetime(2030, 6, 1, 23, tzinfo=UTC), "resolved_at": datetime(2030, 6, 2, 1, tzinfo=UTC)}
    own = {"page": shop.pages.get(url=f"{SHOP}/"), "code": "http_error"}
    if subject == "host":
        own = {"subject": f"{SHOP}/", "subject_kind": "host", "code": "host_down"}
    Finding.objects.create(product=shop, severity="error", state="resolved", **own, **times)
    for day, crawled, expected in ((2, JUNE_2, {}), (3, JUNE_3, {"/": "error failed"})):
        say_of(google, {"/": excluded(crawled, "SERVER_ERROR")})
        read(shop, day)
        assert found(shop) == expected


def test_an_overruled_canonical_is_a_warning_even_on_every_page(shop, google, read):
    google.says = lambda url: excluded(JUNE_2, userCanonical=url, googleCanonical=f"{SHOP}/other")
    read(shop, 2)
    assert set(found(shop).values()) == {"warning canonical"} and "/" in found(shop)


def test_a_sitemap_that_google_cannot_read_is_a_warning(shop, google, read):
    google.sitemaps = [
        {"path": f"{SHOP}/broken.xml", "errors": "2", "lastDownloaded": JUNE_2},
        {"path": f"{SHOP}/never.xml", "isPending": True, "lastSubmitted": "2030-05-01T00:00:00Z"},
        {"path": f"{SHOP}/new.xml", "isPending": True, "lastSubmitted": JUNE_2},
        {"path": f"{SHOP}/sound.xml", "errors": "0", "warnings": "9", "lastDownloaded": JUNE_2},
        {"path": "https://other.shop.test/broken.xml", "errors": "1"},
    ]
    read(shop, 2)
    assert found(shop) == {"": "warning sitemap"}
    google.sitemaps = [{"path": f"{SHOP}/broken.xml", "errors": "0", "lastDownloaded": JUNE_3}]
    read(shop, 3)
    states = {f"{SHOP}/broken.xml": "resolved", f"{SHOP}/never.xml": "closed"}
    assert dict(shop.findings.values_list("key", "state")) == states


def test_key_pages_and_each_group_are_inspected_and_unindexed_pages_take_turns(connected, google, read):
    posts = [f"/post/{n}" for n in range(30)]
    product = connected(["/", *ITEMS, *posts])
    group(product, "/item/"), group(product, "/post/")
    api.mark_key_pages(product, SHOP + ITEMS[30])
    api.add_urls(product, "https://other.test/")
    say_of(google, dict.fromkeys(posts, excluded(JUNE_2)))
    for day, sample in ((2, posts[:9]), (3, posts[9:18])):
        read(product, day)
        assert sorted(google.inspected()) == sorted(SHOP + path for path in ["/", ITEMS[30], *ITEMS[:9], *sample])


def test_products_that_share_a_property_keep_within_a_tenth_of_its_quota(connected, google, read, monkeypatch):
    monkeypatch.setattr("knugi.search_console.google.thresholds.DAILY_INSPECTIONS", 10)
    google.properties = {"sc-domain:shop.test": "SITE_FULL_USER"}
    first, second = connected(ITEMS), connected(ITEMS, "outlet", "https://outlet.shop.test")
    first.pages.update(marked_as_key=True)
    asked = []
    for product, day in ((first, 1), (second, 1), (first, 1), (first, 2)):
        read(product, day)
        asked.append(set(google.inspected()))
    assert list(map(len, asked)) == [5, 5, 0, 5] and not asked[0] & asked[3]


def test_one_failed_inspection_is_passed_over(shop, google, read):
    google.failing["index.inspect"] = lambda body: body["inspectionUrl"].endswith("/1") and error(500, "internal")
    assert read(shop, 2).state == "succeeded" and len(google.inspected()) == 10


@pytest.mark.parametrize(
    ("method", "answer", "finding", "advice"),
    [
        ("searchanalytics.query", error(403, "forbidden"), "error no_access", "add this address"),
        ("searchanalytics.query", error(403, "quotaExceeded"), "warning quota_spent", "tries again"),
        ("index.inspect", error(429, "rateLimitExceeded"), "warning quota_spent", "tries again"),
        ("index.inspect", error(500, "internal"), "warning unreachable", "googleapis.com"),
        ("sitemaps.list", error(401, "authError"), "error key_refused", "Make a new key"),
    ],
)
def test_a_trouble_is_one_finding_and_the_figures_stay(connected, google, read, method, answer, finding, advice):
    product, google.pages = connected(["/", *ITEMS[:5]]), {f"{SHOP}/": 9}
    read(product, 1)
    google.failing[method] = answer
    read(product, 2)
    assert bool(found(product)) == ("unreachable" not in finding)  # one miss is no news
    assert advice in str(read(product, 3).why_unsuccessful) and len(google.inspected()) <= 3
    assert found(product) == {"": finding} and product.pages.get(url=f"{SHOP}/").clicks == 9
    google.failing = {}
    read(product, 4)
    assert product.findings.get().state == "resolved" and not Notice.objects.exists()


def test_a_revoked_key_stays_the_finding_while_google_is_down(shop, google, read):
    google.active_keys = {1}
    read(shop, 2)
    google.active_keys, google.failing = {0}, {"token": error(503, "backendError")}
    read(shop, 3)
    assert found(shop) == {"": "error key_refused"} and shop.findings.count() == 1


def test_what_was_inspected_before_the_quota_ran_out_is_judged(shop, google, read):
    say_of(google, {"/": excluded(JUNE_2, "ACCESS_FORBIDDEN")})
    google.failing["index.inspect"] = lambda body: "item" in body["inspectionUrl"] and error(429, "rateLimitExceeded")
    assert read(shop, 2).state == Task.State.FAILED
    assert found(shop) == {"/": "error refused", "": "warning quota_spent"}
