import io
from collections import Counter
from datetime import date, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from knugi import api
from knugi.crawl.queue import enqueue
from knugi.crawl.runs import start_run
from knugi.models import AppSettings, Host, Page, Pass, QueuedPage, Result, Run, Schedule, Task
from knugi.passes import planning
from knugi.passes.planning import Planner
from knugi.products import change_product, change_settings
from knugi.tasks.ending import cancel
from knugi.tasks.heartbeat import Heartbeat
from knugi.workers.cron_pass import make_pass
from knugi.workers.foreground import working
from tests.support.sites import text


def pass_at(moment):
    log = io.StringIO()
    with time_machine.travel(datetime.fromisoformat(f"{moment}+09:00")):
        make_pass(log)
    return log.getvalue()


def crawled():
    return dict(Counter(Result.objects.values_list("product__name", flat=True)))


def test_the_cap_is_spent_by_id_and_todays_pages_are_skipped(make_product, sites):
    make_product("zeta", sites(1).fill(7))
    make_product("alpha", sites(2).fill(6))
    api.set_cap(5)
    seen = []
    for hour in range(4):
        pass_at(f"2030-02-15T0{hour}:00")
        seen.append(crawled())
    assert seen == [{"zeta": 5}, {"zeta": 7, "alpha": 3}, {"zeta": 7, "alpha": 6}, {"zeta": 7, "alpha": 6}]
    assert (Pass.objects.count(), Run.objects.count()) == (4, 4)


@time_machine.travel(datetime.fromisoformat("2030-02-15T11:00+09:00"))
def test_the_log_has_a_line_for_each_product_and_a_total(make_product, site):
    make_product("first", site.fill(3, "/a/"))
    make_product("late", site.fill(2, "/b/"))
    make_product("off", site.fill(2, "/c/"), enabled=False)
    make_product("other", site.fill(2, "/d/"), days=[1])
    make_product("night", site.fill(2, "/e/"), hours_from=22, hours_until=6)
    make_product("empty")
    api.set_cap(2)
    stamps, lines = zip(*(line.split(" ", 1) for line in pass_at("2030-02-15T12:00").splitlines()), strict=True)
    assert all(stamp.startswith("2030-02-15T12:00") for stamp in stamps)
    assert lines == (
        "first: crawled 2 (0 failed), 1 left for later",
        "late: skipped, the cap is used up or its host is paused; 2 left for later",
        "off: skipped, automatic runs are off",
        "other: skipped, day 15 is not a run day",
        "night: skipped, it is crawled from 22:00 to 6:00",
        "empty: skipped, it has no pages",
        "Total: crawled 2, 3 left for later (cap 2)",
    )


def test_today_is_the_products_own(make_product, site):
    tokyo = make_product("tokyo", site.fill(1, "/a/"), days=[15])
    make_product("london", site.fill(1, "/b/"), days=[15], timezone="Europe/London")
    pass_at("2030-02-15T03:00")
    assert crawled() == {"tokyo": 1}
    assert dict(Schedule.objects.exclude(last_triggered_date=None).values_list("product", "last_triggered_date")) == {
        tokyo.pk: date(2030, 2, 15)
    }


def test_never_crawled_pages_go_first_and_then_the_longest_unchecked(make_product, site):
    product = make_product(urls=site.fill(3))
    api.set_cap(2)
    pass_at("2030-02-01T10:00")
    pass_at("2030-02-02T10:00")
    api.add_urls(product, site.fill(1, "/new/"))
    pass_at("2030-02-03T10:00")
    assert [hit.path for hit in site.hits()] == ["/p/0", "/p/1", "/p/2", "/p/0", "/new/0", "/p/1"]


def test_a_manual_result_counts_for_today(make_product, site):
    urls = site.fill(3)
    api.crawl(make_product(urls=urls), urls[:1])
    make_pass(io.StringIO())
    assert sorted(hit.path for hit in site.hits()) == ["/p/0", "/p/1", "/p/2"]


def test_a_result_from_a_wrong_clock_does_not_hold_a_page_back(make_product, site):
    make_product(urls=site.fill(1))
    pass_at("2040-01-01T10:00")
    pass_at("2030-01-01T10:00")
    assert len(site.hits()) == 2


def test_priority_beats_id_and_fair_shares_level_it(make_product, site):
    for name, priority in (("a", 0), ("b", 0), ("urgent", 1)):
        make_product(name, site.fill(4, f"/{name}/"), priority=priority)
    api.set_cap(8)
    assert [line.pages for line in api.preview_pass()] == [4, 0, 4, 8]
    change_settings(share_order="fair")
    assert [line.pages for line in api.preview_pass()] == [2, 2, 4, 8]
    assert not (Pass.objects.exists() or Run.objects.exists() or site.log)


@pytest.mark.parametrize(("interval", "delay", "cap", "share"), [(30, 0, 500, 120), (1, 60, 500, 60), (30, 0, 0, 200)])
def test_a_capped_pass_takes_an_hours_worth_of_each_host(make_product, interval, delay, cap, share):
    make_product(urls=[f"http://127.0.0.{n}/{page}" for n in (1, 2) for page in range(200)], interval_seconds=interval)
    Host.objects.update(crawl_delay=delay)
    api.set_cap(cap)
    assert api.preview_pass()[0].pages == 2 * share


def test_it_only_tops_up_what_is_already_waiting(make_product):
    product = make_product(urls=[f"http://127.0.0.1/{page}" for page in range(200)], interval_seconds=30)
    start_run(product, limit=100)
    assert api.preview_pass()[0][1:3] == (20, 80)


def test_pages_are_walked_across_batches_without_loss(make_product):
    product = make_product(urls=[f"http://127.0.0.1/{page}" for page in range(2500)])
    Page.objects.filter(pk__in=product.pages.order_by("id")[:1200]).update(checked_at=timezone.now())
    run = start_run(product)
    ids = list(product.pages.order_by("id").values_list("pk", flat=True))
    assert list(run.queue.order_by("id").values_list("page", flat=True)) == ids[1200:] + ids[:1200]


def test_what_a_down_host_leaves_goes_to_the_next_product_in_one_run(make_product, sites):
    down, up = sites(1), sites(2)
    down.routes["/robots.txt"] = text("Maintenance", 503)
    make_product("down", down.fill(6))
    make_product("up", up.fill(20))
    api.set_cap(10)
    log = pass_at("2030-05-01T01:00")
    assert crawled() == {"up": 10}
    assert [(run.total, run.done, run.postponed) for run in Run.objects.order_by("id")] == [(6, 0, 6), (10, 10, 0)]
    assert [finding.code for finding in api.findings("down")] == ["host_down"]
    assert len(down.log) == 1
    assert "503" in log
    assert Schedule.objects.get(product__name="down").last_triggered_date is None

    del down.routes["/robots.txt"]
    pass_at("2030-05-01T02:00")
    assert crawled() == {"down": 6, "up": 14}
    assert not api.findings("down").open_errors().exists()
    assert not QueuedPage.objects.exists()


def plan_then_refund(between):
    """The first product's pages are recorded, `between` happens, and then the second's host turns out to be down."""
    planner, cron_pass = Planner(AppSettings.load()), Pass.objects.create(cap=500)
    with working() as worker:
        planner.spend(cron_pass, worker.heartbeat)
        worker.run_until(lambda: not Run.objects.live().exists())
        between()
        assert planner.spend_refunds(cron_pass, worker.heartbeat)
        worker.run_until(lambda: not Run.objects.live().exists())


@pytest.fixture
def beside_a_dead_host(make_product, sites):
    dead = sites(2)
    dead.close()
    make_product("dead", dead.fill(2))
    make_product("live", sites(1).fill(3))
    api.set_cap(4)


def test_a_refund_after_midnight_does_not_repeat_a_runs_pages(beside_a_dead_host):
    with time_machine.travel(datetime.fromisoformat("2030-05-01T23:50+09:00")) as clock:
        plan_then_refund(lambda: clock.shift(timedelta(minutes=20)))
    assert Run.objects.filter(product__name="live").values_list("total", "done").get() == (3, 3)


def test_a_refund_does_not_undo_a_cancellation(beside_a_dead_host):
    plan_then_refund(lambda: Task.objects.filter(product__name="live").update(state="cancelled"))
    assert crawled() == {"live": 2}


def test_a_pass_takes_over_the_lagging_runs_that_it_queues_behind(make_product):
    make_product(urls=[f"http://127.0.0.1/{page}" for page in range(3)])
    api.set_cap(1)
    for hour in (1, 3, 4):
        with time_machine.travel(datetime.fromisoformat(f"2030-05-01T0{hour}:00+09:00"), tick=False):
            latest = Heartbeat()
            Planner(AppSettings.load()).spend(Pass.objects.create(cap=1), latest)
    assert [run.worker_id == latest.id for run in Run.objects.order_by("id")] == [True, False, True]


def test_incremental_crawling_takes_only_what_may_have_changed(make_product, site):
    product = make_product(urls=site.fill(4))
    change_product(product, incremental=True, recheck_days=10)
    site.routes["/p/3"] = text("Broken", 500)
    first = datetime.fromisoformat("2030-03-01T10:00+09:00")
    product.pages.exclude(url=site.url("/p/2")).update(lastmod=first - timedelta(days=1))

    def paths_at(moment):
        site.log.clear()
        pass_at(moment)
        return sorted(hit.path for hit in site.hits())

    assert len(paths_at("2030-03-01T10:00")) == 4
    product.pages.filter(url=site.url("/p/1")).update(lastmod=first + timedelta(hours=1))
    assert paths_at("2030-03-02T10:00") == ["/p/1", "/p/2", "/p/3"]
    assert paths_at("2030-03-10T10:00") == ["/p/2", "/p/3"]
    assert paths_at("2030-03-11T09:00") == ["/p/0", "/p/2", "/p/3"]


def test_an_uncapped_product_is_queued_in_batches_and_in_one_run(make_product, site, monkeypatch):
    monkeypatch.setattr(planning, "_BATCH", 4)
    sizes = []
    monkeypatch.setattr(planning, "enqueue", lambda run, pages: sizes.append(pages.count()) or enqueue(run, pages))
    api.set_cap(0)
    make_product(urls=site.fill(10))
    run = api.run_pass().runs.get()
    assert (sizes, run.total, run.done) == ([4, 4, 2], 10, 10)


def test_a_page_that_is_crawled_between_two_batches_is_not_queued(make_product, site, monkeypatch):
    def enqueue_and_lose_a_page(run, pages):
        run.product.pages.filter(url=site.url("/p/9")).update(checked_at=run.created_at)
        return enqueue(run, pages)

    monkeypatch.setattr(planning, "_BATCH", 4)
    monkeypatch.setattr(planning, "enqueue", enqueue_and_lose_a_page)
    api.set_cap(0)
    make_product(urls=site.fill(10))
    api.run_pass()
    assert sorted(hit.path for hit in site.hits()) == [f"/p/{n}" for n in range(9)]


def test_a_pass_skips_what_a_manual_run_records_meanwhile_and_passes_the_cap_on(make_product, site):
    shop = make_product(urls=site.fill(6))
    make_product("late", site.fill(9, "/late/"))
    api.set_cap(6)
    planner, cron_pass = Planner(AppSettings.load()), Pass.objects.create(cap=6)
    with working() as worker:
        planner.spend(cron_pass, worker.heartbeat)
        start_run(shop, limit=4)
        worker.run_until(lambda: not Run.objects.live().exists())
        assert planner.spend_refunds(cron_pass, worker.heartbeat)
        worker.run_until(lambda: not Run.objects.live().exists())
    assert (crawled(), len(site.hits())) == ({"shop": 6, "late": 4}, 10)
    run = cron_pass.runs.get(product=shop)
    assert (run.outcome, run.total, run.done, run.postponed) == ("succeeded", 2, 2, 0)
    assert "another run has crawled" in str(run.notes[0])


def test_what_a_cancelled_run_leaves_goes_to_the_next_product(make_product, site):
    make_product(urls=site.fill(3))
    make_product("late", site.fill(9, "/late/"))
    api.set_cap(3)
    planner, cron_pass, heartbeat = Planner(AppSettings.load()), Pass.objects.create(cap=3), Heartbeat()
    planner.spend(cron_pass, heartbeat)
    cancel(Run.objects.get())
    assert planner.spend_refunds(cron_pass, heartbeat)
    assert list(Run.objects.live().values_list("product__name", "total")) == [("late", 3)]


def test_the_log_counts_the_runs_that_a_pass_takes_over(make_product, site):
    urls = site.fill(5)
    site.routes["/p/1"] = text("Gone", 404)
    left = start_run(make_product(urls=urls), limit=3)
    log = pass_at("2030-02-15T12:00")
    assert f"shop: crawled 5 (1 failed), 0 left for later. Pages of run {left.pk}, which it took over: 3.\n" in log
    assert "Total: crawled 5, 0 left" in log
