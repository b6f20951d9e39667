import io
from datetime import datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from knugi import api
from knugi.audit import Problem
from knugi.crawl.host_findings import open_outage
from knugi.db.locking import exclusive
from knugi.forecast.forecasting import make_forecast
from knugi.forecast.inputs import read_products
from knugi.forecast.simulation.passes import simulate
from knugi.forecast.simulation.workload import Period
from knugi.models import Host, Schedule, Task
from knugi.monthly_report.contents import gather
from knugi.monthly_report.summary import three_sentences
from knugi.onboarding.adding import save_site
from knugi.passes.first_crawls import review_first_crawls
from knugi.passes.missed import report_missed_days
from knugi.products import change_settings
from knugi.sources.syncing import start_due_syncs
from knugi.workers.cron_pass import make_pass
from tests.support.sites import html

NOW = datetime.fromisoformat("2030-03-14T21:30+09:00")


@pytest.fixture(autouse=True)
def clock():
    with time_machine.travel(NOW) as traveller:
        yield traveller


@pytest.fixture
def new_site(transactional_db, site):
    def add(name, pages, days="20", **values):
        product = save_site(name, "", days, interval_seconds=0, retries=0, **values)
        api.add_urls(product, site.fill(pages, f"/{name}/"))
        return product

    return add


def planned():
    return [line.pages for line in api.preview_pass()[:-1]]


def in_first_crawl():
    return list(Schedule.objects.filter(in_first_crawl=True).values_list("product__name", flat=True))


def test_it_takes_what_run_days_leave_until_each_page_is_read_once_as_forecast(new_site, make_product, site, clock):
    first, dayless = new_site("first", 5, priority=2), new_site("dayless", 2, days="none")
    usual = make_product("usual", site.fill(4), days=[14])
    change_settings(cron_max_urls_per_run=3, share_order="fair")
    products = read_products(Schedule.of_all_products(), NOW)
    passes = simulate(Period.coming_month(products, timezone.get_default_timezone(), NOW), 3, fair=True).passes[:5]
    assert [shares for _, _, shares in passes] == [
        *({usual.pk: 3}, {usual.pk: 1, first.pk: 2}),
        *({first.pk: 3}, {dayless.pk: 2}, {}),
    ]
    forecast = make_forecast(NOW)
    assert str(forecast.outlooks[1].summary) == "Its first crawl finishes at about 2030-03-15 01:00 JST."
    assert not any(day.left for day in forecast.calendar)

    for _, at, shares in passes:
        clock.move_to(at)
        assert dict(make_pass(io.StringIO()).runs.values_list("product", "done")) == shares
    assert (first.results.count(), in_first_crawl()) == (5, [])
    api.add_urls(first, site.url("/later"))
    assert planned() == [0, 0, 0]


def test_the_forecast_says_who_leaves_a_first_crawl_nothing(new_site, make_product, site):
    new_site("first", 5, days="none")
    daily = make_product("daily", site.fill(30))
    api.set_cap(1)
    outlook = make_forecast(NOW).outlooks[0]
    assert (outlook.state, outlook.left, [each for each, _ in outlook.takers]) == ("short", 5, [daily])
    assert outlook.empty_days == []


def test_it_keeps_to_the_switch_and_the_hours_and_on_a_run_day_takes_every_page(new_site):
    new_site("off", 2, enabled=False)
    new_site("night", 2, hours_from=1, hours_until=5)
    for product in (new_site("run day", 3, days="14"), new_site("other day", 3)):
        product.pages.filter(url__endswith="/0").update(checked_at=NOW - timedelta(days=1))
    assert planned() == [0, 0, 3, 2]


def test_it_lasts_while_there_are_no_pages_or_more_may_come(new_site):
    new_site("empty", 0)
    new_site("whole", 1).pages.update(checked_at=NOW)
    (importing := new_site("importing", 1)).pages.update(checked_at=NOW)
    Task.objects.create(kind="import", product=importing)
    review_first_crawls(NOW)
    assert sorted(in_first_crawl()) == ["empty", "importing"]


def test_it_waits_a_week_for_a_host_that_is_down_and_for_good_if_no_page_was_read(new_site):
    down = "http://127.0.0.2"
    for name, pages in {"partly": 1, "wholly": 0, "unread": 2}.items():
        product = new_site(name, pages)
        product.pages.filter(url__endswith="/0").update(checked_at=NOW)
        api.add_urls(product, f"{down}/a")
        with exclusive():
            open_outage(product.pk, down, Problem("host_down", down, {"status": 503}))
    review_first_crawls(NOW + timedelta(days=6))
    assert sorted(in_first_crawl()) == ["partly", "unread", "wholly"]
    review_first_crawls(NOW + timedelta(days=8))
    assert sorted(in_first_crawl()) == ["unread", "wholly"]


def test_a_source_that_fails_is_tried_in_each_pass_on_the_first_day_and_on_run_days_and_else_daily(db, site, clock):
    save_site("shop", site.url("/sitemap.xml"), "20")

    def tries_in_two_passes(day):
        clock.move_to(NOW + timedelta(days=day, minutes=1))
        count = 0
        for _ in range(2):
            count += len(start_due_syncs(timezone.now()))
            Task.objects.update(state="failed")
        return count

    assert [tries_in_two_passes(day) for day in (0, 1, 2, 6)] == [2, 1, 1, 2]


def test_a_spot_check_that_reads_the_last_known_page_does_not_end_it(make_product, site, tmp_path, clock):
    site.routes["/"] = html("Home", body='<h1>Home</h1><a href="/about">About</a>')
    site.routes["/about"] = html("About")
    make_product("busy", site.fill(2, "/busy/"), days=[14])
    (tmp_path / "sites.txt").write_text(site.origin)
    api.set_cap(1)
    (new,) = api.import_products(tmp_path / "sites.txt", days="20", interval_seconds=0, browser_check=False).new
    make_pass(io.StringIO())
    assert list(new.product.results.values_list("run__trigger", flat=True)) == [Task.Trigger.SPOT]
    assert (in_first_crawl(), new.product.pages.count()) == ([new.product.name], 2)
    clock.shift(timedelta(hours=3))
    make_pass(io.StringIO())
    assert (in_first_crawl(), new.product.pages.exclude(checked_at=None).count()) == ([], 2)


def test_a_missed_day_is_not_blamed_on_the_cap_that_a_first_crawl_used_up(new_site, make_product, clock):
    new_site("first", 3)
    make_product("paused", ["http://127.0.0.2/"], days=[14])
    Host.objects.filter(name="127.0.0.2").update(paused_until=(NOW + timedelta(days=1)).timestamp())
    api.set_cap(2)
    make_pass(io.StringIO())
    (said,) = map(str, report_missed_days(NOW + timedelta(hours=3)))
    assert said.startswith("paused got no page") and said.endswith("Its host had asked for a pause.")


def test_every_screen_that_counts_errors_says_how_much_was_checked(new_site, site, boss):
    product = new_site("shop", 20)
    api.crawl(product, [site.url(f"/shop/{n}") for n in range(19)])
    own = [f"/admin/{path}/?product_id={product.pk}" for path in ("inbox", "knugi/finding", "page-groups", "links")]
    screens = ["/admin/", "/admin/inbox/", f"/admin/knugi/product/{product.pk}/overview/", *own]

    def silent():
        return [path for path in screens if "19 of 20 pages have been checked so far" not in boss.get(path).text]

    def report():
        return three_sentences(gather(product, NOW.date().replace(day=1), NOW))[2]

    assert silent() == []
    assert "19 of 20 pages checked" in boss.get("/admin/knugi/product/").text
    assert report().endswith("19 of the site’s 20 pages had been checked.")
    Schedule.objects.update(in_first_crawl=False)
    assert silent() == screens
    api.crawl(product, site.url("/shop/19"))
    assert "had been checked" not in report()
    api.add_urls(product, site.fill(20))
    assert "20 of 40 pages have been checked so far" in boss.get("/admin/").text


def test_a_site_without_a_sitemap_is_followed_to_its_last_page_under_the_cap(transactional_db, site, tmp_path, clock):
    paths = ["/", "/about", "/news", "/shop", "/help"]
    for path, following in zip(paths, [*paths[1:], "/"], strict=True):
        site.routes[path] = html(path, body=f'<h1>{path}</h1><a href="{following}">Next</a>')
    (tmp_path / "sites.txt").write_text(site.origin)
    api.set_cap(2)
    (new,) = api.import_products(tmp_path / "sites.txt", days="20", interval_seconds=0, spot_checks=False).new
    read = []
    while in_first_crawl() and len(read) < len(paths):
        clock.shift(timedelta(hours=1))
        read.append(sum(make_pass(io.StringIO()).runs.values_list("done", flat=True)))
    assert (read, new.product.pages.exclude(checked_at=None).count()) == ([2, 2, 1], 5)
