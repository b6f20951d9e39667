import io
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
import time_machine
from django.db import connection

from knugi import api
from knugi.crawl.runs import start_run
from knugi.models import Host, Notice, Pass, Run, Schedule, Task
from knugi.passes.missed import report_missed_days
from knugi.products import change_product
from knugi.workers.cron_pass import make_pass
from tests.support.sites import text


def moment(text):
    return datetime.fromisoformat(f"2030-03-{text}+09:00")


def at(text):
    return time_machine.travel(moment(text))


def pass_at(text):
    log = io.StringIO()
    with at(text):
        make_pass(log)
    return log.getvalue()


def reported(text="16T00:00"):
    return [str(message) for message in report_missed_days(moment(text))]


@pytest.fixture
def add(make_product, site):
    def make(name, pages=2, when="10T12:00", **values):
        with at(when):
            return make_product(name, site.fill(pages, f"/{name}/"), **{"days": [15]} | values)

    return make


@pytest.mark.parametrize("incremental", [False, True])
def test_the_first_pass_after_the_day_names_a_cap_that_then_does(add, incremental):
    night = {"hours_from": 1, "hours_until": 3, "days": [15, 17]}
    add("first", 4, incremental=incremental, **night).pages.update(lastmod=moment("14T00:00"))
    late = add("late", 3, **night)
    api.set_cap(2)
    assert "got no page" not in pass_at("15T01:00") + pass_at("15T02:00")
    assert (
        "late got no page on its run day 2030-03-15. Pages due: 3."
        " Other products used up the cap. Over a whole day, a cap of 4 would do.\n"
    ) in pass_at("16T00:00")
    api.set_cap(4)
    assert "got no page" not in pass_at("17T01:00") + pass_at("17T02:00") + pass_at("18T00:00")
    assert late.results.count() == 3


def test_passes_that_overlap_raise_one_notice(add):
    product = add("shop")

    def report(_):
        try:
            return reported()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(map(len, pool.map(report, range(4)))) == [0, 0, 0, 1]
    assert list(Notice.objects.values_list("product", "cause")) == [(product.pk, "missed:2030-03-15")]


def test_a_dead_cron_is_named_however_late_it_comes_back(add):
    add("shop")
    assert reported("28T09:00") == [
        "shop got no page on its run day 2030-03-15. Pages due: 2."
        " Cron made no pass while it was due. Check the crontab line and cron.log."
    ]


def test_a_cron_that_died_part_way_shares_the_blame(add):
    add("first")
    add("late")
    api.set_cap(2)
    pass_at("15T00:00")
    assert "Cron made only 1 of 24 passes" in reported()[0]


def test_a_host_that_was_down_is_named_rather_than_the_cap(add, site):
    add("shop")
    site.routes["/robots.txt"] = text("Maintenance", 503)
    pass_at("15T10:00")
    assert reported()[0].endswith(f"Pages due: 2. Its host was down: {site.origin}")


def test_a_paused_host_is_not_blamed_on_the_cap(add):
    add("shop")
    Host.objects.update(paused_until=1e12)
    pass_at("15T10:00")
    assert reported()[0].endswith("Its host had asked for a pause.")


def test_a_host_that_another_product_found_down_is_named_too(add, site):
    add("first")
    add("late")
    api.set_cap(2)
    site.routes["/robots.txt"] = text("Maintenance", 503)
    pass_at("15T10:00")
    assert [line.endswith(f"Its host was down: {site.origin}") for line in reported()] == [True, True]


def test_a_pass_that_died_before_planning_is_named(add):
    add("shop")
    Pass.objects.create(started_at=moment("15T10:00"), cap=500)
    assert "A pass ended before it came to this product." in reported()[0]


def test_a_change_that_was_learnt_of_after_the_last_pass_is_no_miss(add):
    product = add("shop", incremental=True)
    product.pages.update(checked_at=moment("12T10:00"), good_at=moment("12T10:00"), lastmod=moment("11T10:00"))
    pass_at("15T23:00")
    product.pages.update(lastmod=moment("15T12:00"))
    assert reported() == []


def test_a_page_crawled_by_hand_does_not_hide_the_others(add, site):
    product = add("shop", 3)
    with at("15T10:00"):
        api.crawl(product, site.url("/shop/0"))
    assert "Pages due: 2." in reported()[0]


def test_a_product_that_was_crawled_by_hand_all_day_missed_nothing(add):
    product = add("shop", 3)
    with at("14T10:00"):
        start_run(product, limit=2)
    Task.objects.update(done=1)
    Pass.objects.create(started_at=moment("15T10:00"), cap=500)
    assert reported() == []


def test_what_was_crawled_or_did_not_exist_is_not_reported(add, site):
    add("crawled")
    pass_at("15T10:00")
    with at("15T11:00"):
        api.crawl(add("by-hand"))
    add("off", enabled=False)
    add("empty", 0)
    add("new", when="16T00:10")
    add("after-the-last-pass", when="15T23:10")
    add("after-its-hours", when="15T11:00", hours_from=1, hours_until=5)
    filled, moved = add("filled", 0), add("moved", days=[1])
    with at("16T00:10"):
        api.add_urls(filled, site.fill(1))
        api.set_days(moved, [15])
    assert reported("16T01:00") == []
    assert not Notice.objects.exists()


def test_an_incremental_product_is_reported_only_for_what_was_due_that_day(add):
    product = add("shop", 3)
    change_product(product, incremental=True)
    checked = moment("12T10:00")
    product.pages.update(checked_at=checked, good_at=checked, lastmod=checked - timedelta(days=1))
    product.pages.filter(url__endswith="/0").update(lastmod=moment("16T00:00"))
    assert reported("16T01:00") == []
    Schedule.objects.update(reviewed_on=None)
    product.pages.filter(url__endswith="/1").update(lastmod=moment("14T00:00"))
    assert "Pages due: 1." in reported("16T01:00")[0]


def test_a_cancelled_run_is_named(add):
    with at("15T10:00"):
        start_run(add("shop"), trigger="cron", cron_pass=Pass.objects.create(cap=500))
        Run.objects.update(state="cancelled", finished_at=moment("15T10:01"))
    assert reported()[0].endswith("Its run was cancelled.")


def test_with_nothing_to_review_it_costs_one_query(add, django_assert_num_queries):
    add("shop")
    reported()
    with django_assert_num_queries(1):
        assert reported("16T01:00") == []
