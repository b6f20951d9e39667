"""When a cause is told again, and what its last word is."""

import io
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from knugi import api
from knugi.alerts import errors
from knugi.alerts.channels import add_channel
from knugi.alerts.dispatch import send_alerts
from knugi.findings.store import resolve
from knugi.messages import Message
from knugi.models import Finding, Run, Task
from knugi.models.findings import Alerting
from knugi.operations.doctor import examine
from knugi.products import change_settings
from knugi.tasks.ending import finish
from knugi.workers.cron_pass import make_pass
from tests.support.sites import text

pytestmark = pytest.mark.usefixtures("clock", "channel")

GONE, FORBIDDEN, MENDED = text("Gone", 404), text("Forbidden", 403), None


def open_errors(product, numbers, **fields):
    """Errors with one cause, each about a subject of its own."""
    values = {"code": "http_error", "key": "404", "severity": "error", "values": {"url": "x", "status": 404}} | fields
    Finding.objects.bulk_create(
        Finding(product=product, subject=f"http://example.com/{number}", **{"opened_at": timezone.now()} | values)
        for number in numbers
    )


def test_a_break_its_fix_its_return_its_growth_and_its_fix_are_all_told(shop, deploy, heard):
    for answer, pages, subject in [
        (GONE, [0], "New errors: 1"),
        (MENDED, [0], "Fixed: 1"),
        (GONE, [0], "New errors: 1"),
        (GONE, range(5), "New errors: 5"),
        (MENDED, range(5), "Fixed: 5"),
    ]:
        deploy(shop, answer, *pages)
        assert heard(1) == [subject]


def test_one_more_page_waits_some_hours_and_holds_no_other_cause_back(shop, site, deploy, heard):
    deploy(shop, GONE, 0)
    heard()
    deploy(shop, GONE, 1)
    deploy(shop, FORBIDDEN, 2)
    assert heard(5) == ["New errors: 1"]
    assert heard(1) == ["More of a known error: 1"]
    assert heard.causes[0]["open"] == 2
    assert heard.causes[0]["pages"][0]["url"] == site.url("/p/1")
    assert heard(24) == []


def test_a_page_that_breaks_under_an_old_cause_is_news_and_so_is_its_fix(shop, site, deploy, heard):
    deploy(shop, GONE, 0, 1, 2)
    heard(24 * 20)
    deploy(shop, GONE, 3)
    assert heard() == ["New errors: 1"]
    (cause,) = heard.causes
    assert ([page["url"] for page in cause["pages"]], cause["open"]) == ([site.url("/p/3")], 4)
    deploy(shop, MENDED, 3)
    assert heard() == ["Partly fixed: 1, with 3 still open"]


def test_a_partial_fix_says_what_is_still_open(shop, deploy, heard):
    deploy(shop, GONE, *range(5))
    heard()
    deploy(shop, MENDED, 0)
    assert heard() == []
    assert heard(6) == ["Partly fixed: 1, with 4 still open"]
    deploy(shop, MENDED, 1, 2, 3)
    assert heard() == ["Partly fixed: 3, with 1 still open"]
    deploy(shop, MENDED, 4)
    assert heard() == ["Fixed: 1"]


def test_pages_that_swap_their_failures_are_told_as_fixed_in_the_end(shop, site, deploy, heard):
    for first, second in ((GONE, FORBIDDEN), (FORBIDDEN, GONE)):
        site.routes["/p/0"] = first
        deploy(shop, second, 1)
        assert heard() == ["New errors: 2"]
    deploy(shop, MENDED, 0, 1)
    assert heard() == ["Fixed: 2"]


def test_a_count_in_mid_crawl_says_so_and_the_whole_count_follows(shop, heard):
    run = Run.objects.create(kind="crawl", product=shop, interval_seconds=0, total=0)
    open_errors(shop, range(5))
    assert heard() == ["New errors: 5 so far"]
    assert heard.causes[0]["mid_crawl"]
    open_errors(shop, range(5, 20))
    assert heard() == []
    open_errors(shop, range(20, 100))
    assert heard() == ["New errors: 100 so far"]
    finish(run, "succeeded")
    assert heard() == ["New errors: 100"]
    assert heard.causes[0]["note"] == "This is the whole count."
    assert heard() == []


def test_a_count_stays_so_far_between_the_capped_passes_of_a_day_and_a_fix_waits_for_them(shop, site, heard):
    change_settings(cron_max_urls_per_run=2)
    sound = dict(site.routes)
    for routes, told in [
        (dict.fromkeys(sound, GONE), [["New errors: 2 so far"], [], ["New errors: 5"]]),
        (sound, [[], [], ["Fixed: 5"]]),
    ]:
        heard(24)
        site.routes.update(routes)
        for subjects in told:
            make_pass(io.StringIO())
            assert heard() == subjects


@pytest.mark.parametrize(("last", "word"), [(GONE, "New errors: 1"), (MENDED, "Fixed: 1")])
def test_a_flapping_cause_is_called_that_once_and_its_last_state_is_told(shop, deploy, heard, last, word):
    for answer in (GONE, MENDED, GONE, MENDED, GONE):
        deploy(shop, answer, 0)
    assert len(heard()) == 5
    assert [cause["flapping"] for cause in heard.causes] == [False] * 4 + [True]
    assert "coming and going" in heard.causes[-1]["note"]
    for answer in (MENDED, GONE, MENDED, *filter(None, [last])):
        deploy(shop, answer, 0)
        assert heard(4) == []
    assert heard(2) == [word]
    assert heard(24) == []


def test_a_flapping_cause_that_spreads_is_told_at_once(shop, deploy, heard):
    for answer in (GONE, MENDED) * 3:
        deploy(shop, answer, 0)
    heard()
    deploy(shop, GONE, *range(5))
    assert heard() == ["New errors: 5"]


def test_warnings_are_told_when_they_are_raised_even_if_older_than_the_channel(shop, heard):
    open_errors(shop, range(3), severity="warning", opened_at=timezone.now() - timedelta(days=30))
    open_errors(shop, [3], severity="warning", from_first_crawl=True)
    open_errors(shop, [4], severity="warning")
    assert heard() == []
    some = Finding.objects.filter(code="http_error").exclude(subject__endswith="4")
    for _ in range(2):
        some.update(severity="error")
        assert heard() == ["New errors: 3 / Errors found by first crawls: 1"]
        some.update(severity="warning")
        assert heard() == []


def test_an_error_that_opens_as_known_is_told_only_when_fixed(shop, heard):
    open_errors(shop, [0], alerting=Alerting.KNOWN)
    assert heard(24) == []
    resolve(Finding.objects.open_errors())
    assert heard() == ["Fixed: 1"]


@pytest.mark.parametrize("kind", ["source", "product"])
def test_an_error_about_no_page_is_new_and_whole_at_once(shop, heard, kind):
    Run.objects.create(kind="crawl", product=shop, interval_seconds=0, total=0)
    open_errors(shop, [0], subject_kind=kind)
    assert heard() == ["New errors: 1"]


FAILED, RECOVERED = "Problems with scheduled work: 1", "Scheduled work that has recovered: 1"


def end_task(product, state, **fields):
    task = Task.objects.create(product=product, **(fields or {"kind": "export", "job_name": "nightly"}))
    finish(task, state, Message("The disk is full.") if state == "failed" else None)


@pytest.mark.parametrize("fields", [{}, {"kind": "import", "options": {"sync": True}}])
def test_work_that_keeps_failing_is_told_once_and_so_is_its_recovery(shop, heard, fields):
    for state, subjects in [("failed", [FAILED]), ("failed", []), ("succeeded", [RECOVERED]), ("succeeded", [])]:
        end_task(shop, "succeeded", kind="import")
        assert heard() == []
        end_task(shop, state, **fields)
        assert heard() == subjects
    assert heard(24) == []


def test_a_job_that_fails_every_other_time_is_held_until_it_settles(shop, heard):
    subjects = []
    for state in ("failed", "succeeded") * 6:
        end_task(shop, state)
        subjects += heard(0.1)
    assert subjects == [FAILED, RECOVERED, FAILED, RECOVERED, FAILED]
    assert heard(6) == [RECOVERED]
    assert heard(24) == []


def test_a_product_whose_round_fails_stops_no_other_and_doctor_sees_it(shop, receiver, heard, make_product):
    add_channel(other := make_product("other"), "webhook", receiver.url)
    open_errors(shop, [0], code="no_such_code")
    open_errors(other, [0])
    assert sorted(heard()) == [FAILED, "[Knugi] other: New errors: 1"]
    assert any(cause["title"].startswith("shop: Looking for new errors failed.") for cause in heard.causes)
    assert heard() == []
    found = "the last round failed for shop: looking for new errors (KeyError)"
    assert dict(examine())["alerts"][:2] == ("FAIL", found)
    Finding.objects.filter(code="no_such_code").update(code="http_error")
    assert heard() == ["New errors: 1"]
    assert dict(examine())["alerts"].level == "ok"


def test_a_thousand_hosts_that_are_down_and_many_errors_take_few_queries(shop, site, heard):
    api.add_urls(shop, [site.url("/waiting")])
    down = {"code": "host_down", "severity": "error", "subject_kind": "host", "values": {"cause": "dns"}}
    Finding.objects.bulk_create(
        Finding(product=shop, key=origin, subject=f"{origin}/", opened_at=timezone.now(), **down)
        for origin in [site.origin, *(f"http://h{number}.example.com" for number in range(999))]
    )
    open_errors(shop, range(6000), from_first_crawl=True)
    with CaptureQueriesContext(connection) as queries:
        assert heard() == ["New errors: 1000 / Errors found by first crawls: 6000"]
    assert len(queries) < 120
    assert heard() == []


def test_news_that_another_process_has_told_since_it_was_read_is_dropped(shop, heard, monkeypatch):
    read = errors.ErrorNews

    def overtaken(product, now):
        news = read(product, now)
        monkeypatch.undo()
        send_alerts()
        return news

    monkeypatch.setattr(errors, "ErrorNews", overtaken)
    open_errors(shop, [0])
    assert heard() == ["New errors: 1"]
