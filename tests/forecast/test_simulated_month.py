from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knugi.forecast.simulation.passes import simulate
from knugi.forecast.simulation.remedies import better_days, smallest_cap
from knugi.forecast.simulation.workload import HostPages, Period, ScheduledProduct

TOKYO = ZoneInfo("Asia/Tokyo")


def scheduled(product, pages, days=(1,), host=None, **values):
    return ScheduledProduct(product, (HostPages(host or product, pages),), frozenset(days), **{"zone": TOKYO} | values)


def march(*products):
    return Period.whole_days(products, TOKYO, date(2030, 3, 1), date(2030, 3, 31))


def tokyo(text):
    return datetime.fromisoformat(text).replace(tzinfo=TOKYO)


def short(simulation):
    return list(simulation.shortfalls())


@pytest.mark.parametrize(
    ("pages", "cap", "days", "passes", "end"),
    [
        (1000, 100, [1], 10, "2030-03-01T09:01:40"),
        (10_000, 500, [1], 20, "2030-03-01T19:08:20"),
        (50_000, 1000, [1, 11, 21], 50, "2030-03-21T01:16:40"),
    ],
)
def test_the_sizing_examples(pages, cap, days, passes, end):
    progress = simulate(march(scheduled(1, pages, days)), cap).products[1]
    assert (progress.passes, progress.finishes_at) == (passes, tokyo(end))


def test_thirty_sites_on_one_day_leave_eighteen_uncrawled_under_the_default_cap():
    period = march(*(scheduled(product, 1000) for product in range(1, 31)))
    month = simulate(period, 500)
    assert short(month) == list(range(13, 31))
    assert month.takers()[13] == dict.fromkeys(range(1, 13), 1000)
    assert month.calendar()[:2] == [(date(2030, 3, 1), 12_000, 18_000, 12_000), (date(2030, 3, 2), 0, 0, 12_000)]
    assert smallest_cap(period, dict.fromkeys(range(1, 31), 0), 100_000, fair=False) == 1250
    assert better_days(month) == {product: {product - 11} for product in range(13, 31)}


def test_fair_shares_leave_everyone_a_little_short_and_twelve_may_keep_their_day():
    month = simulate(march(*(scheduled(product, 1000) for product in range(1, 31))), 500, fair=True)
    assert {progress.left for progress in month.products.values()} == {600}
    assert len(month.takers()[1]) == 29
    assert list(better_days(month)) == list(range(13, 31))


def test_a_lower_priority_takes_nobodys_share():
    month = simulate(march(scheduled(1, 500), scheduled(2, 200, priority=1), scheduled(3, 500, priority=-1)), 10)
    assert month.takers() == {1: {2: 200}, 3: {2: 200, 1: 40}}


def test_an_interval_that_no_cap_can_beat_needs_more_days():
    period = march(scheduled(1, 5000, interval=30))
    month = simulate(period, 100_000)
    assert month.products[1].left == 5000 - 24 * 120
    assert month.takers() == {1: {}}
    assert better_days(month) == {1: {1, 2}}


def test_without_a_cap_all_is_queued_at_once_and_the_host_takes_its_time():
    progress = simulate(march(scheduled(1, 5760, interval=30)), None).products[1]
    assert (progress.passes, progress.finishes_at) == (1, tokyo("2030-03-03T00:00"))


def test_crawl_delay_and_slow_answers_hold_a_host_back():
    delayed = ScheduledProduct(1, (HostPages(1, 5000, crawl_delay=60),), frozenset([1]), TOKYO)
    slow = scheduled(2, 100_000, fetch_seconds=1)
    month = simulate(march(delayed, slow), 100_000)
    assert [progress.run_days[0].pages for progress in month.products.values()] == [24 * 60, 3600 + 23 * 1800]


def test_products_on_one_host_share_its_pace():
    apart = simulate(march(scheduled(1, 1200, interval=30), scheduled(2, 1200, interval=30)), 500)
    together = simulate(march(scheduled(1, 1200, interval=30), scheduled(2, 1200, interval=30, host=1)), 500)
    assert apart.products[2].finishes_at == tokyo("2030-03-01T10:00")
    assert together.products[2].finishes_at == tokyo("2030-03-01T20:00")


def test_each_host_of_a_product_has_its_own_allowance():
    both = ScheduledProduct(1, (HostPages(1, 1200), HostPages(2, 240)), frozenset([1]), TOKYO, interval=30)
    month = simulate(march(both), 500)
    assert [shares[1] for *_, shares in month.passes[:3]] == [240, 240, 120]


def test_crawl_hours_and_run_days_are_the_products_own():
    night = scheduled(1, 1000, zone=UTC, hours=(22, 2))
    hours = [datetime.fromtimestamp(at, TOKYO) for _, at, shares in simulate(march(night), 10).passes if shares]
    assert hours == [tokyo(f"2030-03-{moment}:00") for moment in ("01T09", "01T10", "02T07", "02T08")]


def test_the_day_on_which_clocks_change_has_its_real_number_of_passes():
    london = ZoneInfo("Europe/London")
    period = Period.whole_days([scheduled(1, 100, [31], zone=london)], london, date(2030, 3, 31), date(2030, 3, 31))
    assert simulate(period, 1).calendar() == [(date(2030, 3, 31), 23, 77, 23)]


def test_what_is_done_or_waiting_today_is_not_crawled_again():
    begun = ScheduledProduct(1, (HostPages(1, 1000, done_today=600, waiting=100),), frozenset([15]), TOKYO)
    progress = simulate(Period.coming_month([begun], TOKYO, tokyo("2030-03-15T12:30")), 100).products[1]
    assert (progress.passes, progress.finishes_at) == (3, tokyo("2030-03-15T15:01:40"))
    assert [(day.date, day.pages) for day in progress.run_days] == [(date(2030, 3, 15), 300), (date(2030, 4, 15), 1000)]


def test_a_product_waits_behind_what_another_has_queued_on_its_host():
    busy = ScheduledProduct(1, (HostPages(1, 2880, waiting=2880),), frozenset([15]), TOKYO, interval=30)
    period = Period.coming_month([busy, scheduled(2, 120, [16], host=1, interval=30)], TOKYO, tokyo("2030-03-15T12:30"))
    assert simulate(period, 500).products[2].finishes_at == tokyo("2030-03-16T13:30")


def test_an_incremental_product_comes_back_for_its_undated_pages_and_a_part_of_the_others():
    pages = HostPages(1, 500, undated=100, dated=3000)
    month = simulate(march(ScheduledProduct(1, (pages,), frozenset([1, 2, 12]), TOKYO, recheck_days=30)), 500)
    assert [day.pages for day in month.products[1].run_days] == [500, 200, 1100]


some_products = st.lists(
    st.tuples(st.integers(1, 3000), st.sets(st.integers(1, 4), min_size=1), st.sampled_from([0, 1, 30]), st.booleans()),
    min_size=1,
    max_size=4,
).map(lambda rows: [scheduled(n + 1, r[0], r[1], interval=r[2], priority=int(r[3])) for n, r in enumerate(rows)])


@settings(max_examples=100)
@given(some_products, st.booleans())
def test_the_smallest_cap_does_and_one_less_does_not(products, fair):
    period = Period.whole_days(products, TOKYO, date(2030, 3, 1), date(2030, 3, 4))
    goals = {product: each.left for product, each in simulate(period, 100_000, fair=fair).products.items()}
    cap = smallest_cap(period, goals, 100_000, fair=fair)

    def does(cap):
        return all(each.left <= goals[product] for product, each in simulate(period, cap, fair=fair).products.items())

    assert does(cap)
    assert cap == 1 or not does(cap - 1)


@settings(max_examples=25)
@given(some_products, st.integers(5, 100), st.booleans())
def test_suggested_days_work_and_cost_nobody_anything(products, cap, fair):
    before = simulate(march(*products), cap, fair=fair)
    moves = better_days(before)
    moved = [ScheduledProduct(**vars(each) | {"days": moves.get(each.id, each.days)}) for each in products]
    assert set(short(simulate(march(*moved), cap, fair=fair))) <= set(short(before)) - set(moves)
