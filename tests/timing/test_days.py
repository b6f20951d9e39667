from datetime import date
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knugi.messages import Refusal
from knugi.timing.days import format_days, parse_days, run_days, within_hours


@pytest.mark.parametrize(
    ("text", "days"),
    [("15,1", [1, 15]), ("1-3, 3", [1, 2, 3]), ("１、１５", [1, 15]), ("５〜７", [5, 6, 7]), ("None", [])],
)
def test_days_are_read_as_people_type_them(text, days):
    assert parse_days(text) == days


@pytest.mark.parametrize("text", ["0", "32", "7-1", "", "1,x", "1.5", "-1"])
def test_anything_else_is_refused(text):
    with pytest.raises(Refusal, match="not a day"):
        parse_days(text)


@given(st.sets(st.integers(1, 31)))
def test_formatted_days_read_back(days):
    assert parse_days(format_days(days)) == sorted(days)


def test_a_day_that_the_month_lacks_is_skipped():
    assert list(islice(run_days([31], date(2030, 2, 1)), 2)) == [date(2030, 3, 31), date(2030, 5, 31)]


def test_crawl_hours_may_span_midnight():
    assert [hour for hour in range(24) if within_hours(hour, 22, 2)] == [0, 1, 22, 23]
