"""A fall of the site's clicks, and the days that it is judged on."""

from datetime import date, timedelta

import pytest

from knugi.crawl.gate import CrawlGate
from knugi.crawl.runs import new_run
from knugi.findings.accepting import accept
from knugi.search_console.falls import is_fall
from knugi.search_console.storing import DayRow, store_days
from tests.search_console.downloads import days_ago, give_days

WEEK = [100, 100, 100, 100, 100, 20, 20]


def states(product):
    return list(product.findings.filter(code="clicks_fell").order_by("pk").values_list("state", flat=True))


@pytest.mark.parametrize(
    ("clicks", "expected"),
    [
        (WEEK * 4 + [50, 50, 50], True),
        (WEEK * 3 + [0, 0, 0], True),
        (WEEK * 4 + [50, 51, 50], False),
        (WEEK * 5, False),
        (WEEK * 4 + [100, 100, 100, 100, 20, 20, 20], False),
        (WEEK * 2 + [0, 0, 0], False),
        ([10] * 28 + [0, 0, 0], False),
        ([100] * 14 + [900] * 14 + [100] * 3, False),
    ],
    ids=["half", "three weeks", "less", "weekend", "long weekend", "two weeks", "few clicks", "after a spike"],
)
def test_what_is_a_fall(clicks, expected):
    days = {date(2030, 1, 7) + timedelta(days=n): count for n, count in enumerate(clicks)}
    assert is_fall(days, max(days)) == expected


def test_a_fall_is_one_warning_until_the_clicks_are_back_and_never_becomes_usual(make_product):
    product = make_product()
    clicks = [100] * 28 + [40] * 3
    give_days(product, clicks, ago=30)
    finding = product.findings.get()
    assert finding.severity == "warning" and "120 clicks, where 300 were usual" in finding.detail
    give_days(product, clicks + [40] * 24, ago=6)
    assert states(product) == ["open"]
    give_days(product, [90] * 3)
    assert states(product) == ["resolved"]


def test_a_fall_holds_back_no_deploy(make_product):
    give_days(product := make_product(), [100] * 28 + [40] * 3)
    assert states(product) == ["open"]
    assert CrawlGate(new_run(product.schedule, state="succeeded"), "warning").why_failing() is None


def test_a_further_fall_is_heard_after_one_was_accepted(make_product):
    product = make_product()
    give_days(product, [100] * 28 + [40] * 3, ago=34)
    accept(product.findings.all())
    give_days(product, [40] * 28, ago=6)
    give_days(product, [10] * 3)
    assert states(product) == ["closed", "open"]


def test_days_that_are_not_final_old_figures_and_a_yearly_holiday_raise_nothing(make_product):
    fall = [100] * 28 + [0] * 3
    give_days(unfinished := make_product("a"), fall, first_incomplete=days_ago(3))
    give_days(old := make_product("b"), fall, ago=100)
    give_days(yearly := make_product("c"), fall + [100] * 362 + [0] * 3)
    assert states(unfinished) + states(old) + states(yearly) == []


def test_a_site_that_has_vanished_from_search_has_no_rows_and_that_is_a_fall(make_product):
    product = make_product()
    rows = [DayRow(days_ago(back), 100, 900) for back in range(6, 40)]
    store_days(product, rows, start=days_ago(400), end=days_ago(0), first_incomplete=days_ago(2))
    assert (product.search_days.count(), states(product)) == (37, ["open"])
