from datetime import date, timedelta

import pytest
from django.utils import timezone

from knugi import api
from knugi.alerts.dispatch import send_alerts
from knugi.crawl.runs import cancel_switched_off, start_run
from knugi.forecast.inputs import read_products
from knugi.models import Change, Facts, Notice, Pass, QueuedPage, Result, Run, Schedule, SpotState, Task
from knugi.models.totals import DailyTotal
from knugi.products import set_schedule
from knugi.spot_checks import stages
from knugi.spot_checks.starting import start_spot_checks
from knugi.tasks.heartbeat import Heartbeat
from tests.admin.walking import tables
from tests.support.sites import html, redirect


def test_extra_passes_make_no_second_check_and_none_makes_a_run_day(site, inn, watch, next_pass, monkeypatch):
    watch(inn.urls)
    monkeypatch.delattr(stages, "check_site")  # a quiet check does not read the whole site
    checked = [bool(next_pass(hours) and site.log) for hours in (1, 0.5, 0.49)]
    assert checked == [True, False, True]
    assert Schedule.objects.get().last_triggered_date is None


def test_a_run_day_gets_all_its_cap_and_the_check_goes_first(site, inn, watch, next_pass):
    watch(inn.urls, days="3")
    api.set_cap(15)
    log = next_pass(24)
    assert "Total: crawled 15," in log
    triggers = list(Result.objects.exclude(run__trigger="manual").order_by("id").values_list("run__trigger", flat=True))
    assert (triggers.count("cron"), triggers[0], triggers[-5:]) == (15, "spot", ["cron"] * 5)
    assert Schedule.objects.get().last_triggered_date == date(2030, 6, 3)


@pytest.mark.parametrize("cap", [0, 3])
def test_one_fetch_serves_both_the_run_day_and_the_check(site, inn, watch, next_pass, cap):
    product = watch(inn.urls, days="3")
    api.set_cap(cap)
    assert f"inn: crawled {cap or 16} " in next_pass(24)
    pages = [hit.path for hit in site.log if hit.path in inn.html and not hit.headers["Referer"]]
    assert len(pages) == len(set(pages))
    for run in Run.objects.exclude(trigger="manual"):
        assert (run.state, run.done, run.results.count()) == ("succeeded", run.total, run.total)
        assert run.results.filter(page__url=site.url("/")).exists()
    assert Schedule.objects.get(product=product).last_triggered_date == date(2030, 6, 3)


def test_a_run_day_whose_only_page_a_check_has_fetched_has_been_crawled(site, watch, next_pass):
    watch(site.fill(1), days="3")
    assert "inn: crawled 1 " in next_pass(24)
    run = Run.objects.get(trigger="cron")
    crawled = [hit for hit in site.hits() if not hit.headers["Referer"]]
    assert (len(crawled), run.state, bool(run.started_at)) == (1, "succeeded", True)


def test_a_run_day_is_missed_only_for_the_pages_that_no_check_saw(site, sites, make_product, clock, next_pass):
    make_product("first", sites(2).fill(3), days="3")
    make_product("late", site.fill(3), days="3", spot_checks=True)
    make_product("whole", sites(3).fill(1), days="3", spot_checks=True)
    api.set_cap(1)
    next_pass(24)
    log = next_pass(24)
    assert "late got no page on its run day 2030-06-03 but the 1 that spot checks saw. Pages still due: 2." in log
    assert Notice.objects.get(cause="missed:2030-06-03").product.name == "late"


def test_a_check_goes_ahead_of_a_long_run_and_stops_with_automatic_runs(site, make_product):
    product = make_product("shop", site.fill(50), spot_checks=True)
    start_run(product)
    (run,) = start_spot_checks(timezone.now(), Heartbeat())
    assert QueuedPage.objects.order_by("rank", "id").first().run == run
    assert start_spot_checks(timezone.now() + timedelta(hours=1), Heartbeat()) == []

    set_schedule(product, enabled=False)
    cancel_switched_off()
    assert (Task.objects.get(pk=run.pk).state, QueuedPage.objects.count()) == ("cancelled", 50)


def test_thirty_days_of_ordinary_edits_bring_no_alert_and_the_database_stops_growing(
    inn, watch, next_pass, receiver, one_worker
):
    """Crawl hours leave one check a day. Changes are kept, so the edits that make them end before the counting."""
    watch(inn.urls, days="none", hours_from=9, hours_until=10)
    sizes = []
    for day in range(1, 31):
        inn.edit("/room|/news", "</h1>(<p data-free-rooms.*?</p>)?", f"</h1><p data-free-rooms={day}></p>")
        if day <= 3:
            inn.edit("/$", "<title>[^｜]*", f"<title>山の温泉旅館 六月{day}日")
        next_pass(24)
        send_alerts()
        sizes.append(sum(model.objects.count() for model in tables() if model not in (Pass, DailyTotal)))

    assert receiver.take() == []
    assert sizes[29] == sizes[19] > sizes[0]
    assert DailyTotal.objects.count() <= 31
    changes = Change.objects.filter(field="title")
    assert changes.count() == Facts.objects.filter(results__changes__in=changes).count() == 3
    old = Run.objects.filter(trigger="spot", created_at__lt=timezone.now() - timedelta(days=8))
    assert Result.objects.filter(run__in=old).count() == old.count() == 3


def test_a_sample_that_ran_out_of_requests_keeps_its_front_page_and_the_next_is_smaller(site, watch, next_pass):
    site.routes |= {"/": html("Home")} | {f"/p/{n}": redirect(f"/1/{n}") for n in range(9)}
    site.routes |= {f"/{hop}/{n}": redirect(f"/{hop + 1}/{n}") for hop in range(1, 5) for n in range(9)}
    site.routes |= {f"/5/{n}": html(f"Page {n}") for n in range(9)}
    watch([*(site.url(f"/p/{n}") for n in range(9)), site.url("/")]).pages.update(marked_as_key=True)
    seen = []
    for _ in range(2):
        next_pass()
        assert len(site.log) <= 40
        seen.append({hit.path for hit in site.log})
    assert "/" in seen[0] & seen[1]
    assert seen[0] | seen[1] >= {f"/5/{n}" for n in range(9)}
    assert Run.objects.latest("pk").options["planned"] == 6


def test_the_forecast_allows_for_the_time_that_checks_take(site, make_product):
    product = make_product("shop", site.fill(1), interval_seconds=60, spot_checks=True)
    SpotState.objects.create(product=product, requests=20)
    (read,) = read_products(Schedule.of_all_products(), timezone.now())
    assert round(3600 / (read.interval + read.fetch_seconds)) == 60 - 20
