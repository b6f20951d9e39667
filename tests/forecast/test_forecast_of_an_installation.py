import io
import itertools
import json
from collections import Counter
from datetime import datetime, timedelta

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.utils.timezone import get_default_timezone

from knugi import api
from knugi.crawl.due import wanted_pages
from knugi.crawl.runs import start_run
from knugi.db.bulk import update_rows
from knugi.forecast.forecasting import make_forecast
from knugi.forecast.inputs import read_products
from knugi.forecast.simulation.passes import simulate
from knugi.forecast.simulation.workload import Period
from knugi.models import Host, Result, Schedule
from knugi.products import change_product, change_settings, delete_product
from knugi.workers.cron_pass import make_pass

NOW = datetime.fromisoformat("2030-03-14T20:30+09:00")


def urls(count, host=1, prefix=""):
    return [f"http://127.0.0.{host}/{prefix}{number}" for number in range(count)]


def simulation(cap, now=NOW, fair=False):
    products = read_products(list(Schedule.objects.all()), now)
    return simulate(Period.coming_month(products, get_default_timezone(), now), cap, fair=fair)


def forecast_command(*args):
    out = io.StringIO()
    with time_machine.travel(NOW):
        call_command("forecast", *args, stdout=out)
    return out.getvalue()


@pytest.mark.parametrize("order", ["id", "fair"])
def test_real_passes_do_what_was_forecast(make_product, sites, order):
    shared = sites(1)
    begun = make_product("begun", shared.fill(9, "/a/"), days=[14, 15])
    make_product("two hosts", shared.fill(4, "/b/") + sites(2).fill(4), days=[14, 15])
    make_product("urgent", shared.fill(6, "/c/"), days=[15], priority=1, hours_from=1, hours_until=3)
    make_product("abroad", shared.fill(7, "/d/"), days=[14], timezone="Europe/London")
    make_product("off", shared.fill(2, "/e/"), enabled=False)
    change_settings(cron_max_urls_per_run=5, share_order=order)
    with time_machine.travel(NOW - timedelta(hours=1)):
        api.crawl(begun, [shared.url("/a/0"), shared.url("/a/1")])
    outlooks = [outlook for outlook in make_forecast(NOW).outlooks if outlook.state == "finishes"]
    assert len(outlooks) == 4

    for _, at, shares in simulation(5, fair=order == "fair").passes[:12]:
        with time_machine.travel(at):
            real = make_pass(io.StringIO())
        assert dict(real.runs.values_list("product", "done")) == shares, at
    for outlook in outlooks:
        reached = {result.page_id: result.checked_at for result in outlook.product.results.order_by("-id")}
        assert len(reached) == outlook.pages
        assert abs(max(reached.values()) - outlook.finishes_at) < timedelta(minutes=5)


def test_its_first_pass_is_the_planners_under_intervals_delays_and_a_waiting_queue(make_product):
    make_product("gentle", urls(200, 1) + urls(50, 2), interval_seconds=30)
    make_product("delayed", urls(200, 3), interval_seconds=1)
    start_run(make_product("busy", urls(200, 4), interval_seconds=30), limit=100)
    make_product("many hosts", [url for host in range(10, 40) for url in urls(2, host)], interval_seconds=30)
    make_product("last", urls(300, 5))
    Host.objects.filter(name="127.0.0.3").update(crawl_delay=60)
    on_the_hour = NOW + timedelta(minutes=30)
    with time_machine.travel(on_the_hour):
        planned = [line.pages for line in api.preview_pass()[:-1]]
    assert list(simulation(500, on_the_hour).passes[0][2].values()) == planned == [170, 60, 20, 60, 190]


def test_it_allows_for_how_slowly_the_site_answered_last_time(make_product, site):
    api.crawl(make_product(urls=site.fill(2)))
    Result.objects.update(elapsed_ms=1500)
    assert read_products(list(Schedule.objects.all()), NOW)[0].fetch_seconds == 1.5


def test_an_incremental_product_counts_only_the_pages_that_will_be_due(make_product):
    product = make_product(urls=urls(10), days=[20])
    change_product(product, incremental=True, recheck_days=10)
    product.pages.update(lastmod=NOW - timedelta(days=50), good_at=NOW, checked_at=NOW)
    assert str(make_forecast(NOW).outlooks[0].summary) == "No page is due on its next run day."
    product.pages.filter(url__in=urls(3)).update(checked_at=NOW - timedelta(days=5))
    assert make_forecast(NOW).outlooks[0].pages == 3


def test_the_page_counts_agree_with_the_planner_on_pages_in_every_state(make_product):
    days = [None, *(NOW + timedelta(days=count) for count in (-40, -3, 0, 2))]
    states = list(itertools.product(days, days, days, (False, True)))
    product = make_product(urls=[url for host in (1, 2, 3) for url in urls(len(states), host)], days=[14])
    change_product(product, incremental=True, recheck_days=10)
    fields = ("lastmod", "good_at", "checked_at", "retired")
    pages = list(product.pages.order_by("id"))
    for page, state in zip(pages, itertools.cycle(states)):
        vars(page).update(zip(fields, state, strict=True))
    update_rows(pages, fields)
    with time_machine.travel(NOW):
        for _ in range(2):
            start_run(product, product.pages.current().filter(url__endswith="0"))
    (scheduled,) = read_products([product.schedule], NOW)

    current = product.pages.current()
    queued, today = current.filter(url__endswith="0"), current.filter(checked_at=NOW)
    assert len(scheduled.hosts) == 3
    assert [
        sum(getattr(each, name) for each in scheduled.hosts) for name in ("pages", "done_today", "waiting", "dated")
    ] == [
        (wanted_pages(product.schedule, NOW) | today).count(),
        today.exclude(pk__in=queued).count(),
        queued.count(),
        current.exclude(lastmod=None).count(),
    ]


def test_advice_follows_a_change_of_pages_days_or_order(make_product):
    product = make_product(urls=urls(240), days=[20])
    assert make_forecast(NOW).smallest_cap == 10
    api.add_urls(product, urls(480))
    assert make_forecast(NOW).smallest_cap == 20
    api.set_days(product, [20, 21])
    assert make_forecast(NOW).smallest_cap == 10
    make_product("late", urls(48, 2), days=[20, 21])
    assert make_forecast(NOW).smallest_cap == 21
    change_settings(share_order="fair")
    assert make_forecast(NOW).smallest_cap == 12


def test_the_command_says_who_is_left_and_what_would_help(make_product):
    make_product("first", urls(48, 1), days=[20], interval_seconds=1)
    make_product("late", urls(24, 2), days=[20], interval_seconds=1)
    make_product("slow", urls(30, 3), days=[25], interval_seconds=3600)
    make_product("off", urls(1), enabled=False)
    make_product("no days", urls(1), days=[])
    make_product("empty")
    delete_product(make_product("gone", urls(1)))
    api.set_cap(2)
    assert forecast_command().splitlines() == [
        "DATE        PAGES  CAPACITY  LEFT",
        "2030-03-20  48     48        24",
        "2030-03-25  24     48        6",
        "",
        "first: Finishes at about 2030-03-20 23:00 JST. Passes needed: 24.",
        "late: Pages left: 24 of 24. Its share goes to first. It would finish with these run days: 15.",
        "slow: Pages left: 6 of 30. No cap is enough for it: it needs more days, more hours or a shorter interval."
        " It would finish with these run days: 16,25.",
        "off: Automatic runs are off.",
        "no days: No run day is ticked.",
        "empty: It has no pages.",
        "Cap 2: late, slow will not finish by 2030-04-14. Pages left: 30.",
        "For the products that a cap can help, the smallest that will do is 3.",
    ]
    rows = json.loads(forecast_command("--json", "--cap", "3"))
    assert Counter(row["state"] for row in rows) == {"finishes": 2, "short": 1, "idle": 3}
    assert (rows[1]["finishes_at"], rows[1]["passes"]) == ("2030-03-20T23:00:03+09:00", 8)


def test_advice_takes_no_credit_for_the_rest_of_today(make_product):
    make_product(urls=urls(240), days=[14])
    assert make_forecast(NOW).smallest_cap == make_forecast(NOW - timedelta(hours=20)).smallest_cap == 10
    forecast = make_forecast(NOW, cap=9)
    assert "would not be in an ordinary month" in str(forecast.verdict)
    assert "in an ordinary month, 24 would be left" in str(forecast.outlooks[0].notes[0])


def test_a_day_that_the_coming_month_lacks_is_not_held_against_the_cap(make_product):
    make_product(urls=urls(1), days=[31])
    forecast = make_forecast(datetime.fromisoformat("2030-03-31T23:30+09:00"))
    assert str(forecast.outlooks[0].summary) == "Its next run day is 2030-05-31."
    assert (forecast.short, forecast.smallest_cap) == ([], None)


def test_an_empty_installation_has_a_forecast_too(db):
    assert forecast_command() == "Cap 500: Nothing will be crawled by 2030-04-14.\n"
    assert forecast_command("--json", "--cap", "0") == "[]\n"


@pytest.mark.parametrize("cap", ["-1", "100001"])
def test_a_cap_that_could_not_be_saved_is_refused(db, cap):
    with pytest.raises(CommandError, match="from 1 to 100,000"):
        forecast_command("--cap", cap)
