from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
import time_machine

from knugi.exports.moments import before, parse_moment
from knugi.messages import Refusal

TOKYO = ZoneInfo("Asia/Tokyo")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-04-01", "2026-04-01T00:00:00"),
        ("2026/4/1", "2026-04-01T00:00:00"),
        ("20260401", "2026-04-01T00:00:00"),
        ("2026-04", "2026-04-01T00:00:00"),
        ("2026.4.11 9:05", "2026-04-11T09:05:00"),
        ("２０２６年４月１日９時３０分", "2026-04-01T09:30:00"),
        ("2026-04-01 09", "2026-04-01T09:00:00"),
        ("2026-04-01T00:00:01.5Z", "2026-04-01T09:00:01.500000"),
        ("2026-04-01 12:00 -0500", "2026-04-02T02:00:00"),
        ("2026-04-01 09:30 JST", "2026-04-01T09:30:00"),
        ("Today", "2026-04-10T00:00:00"),
        ("yesterday", "2026-04-09T00:00:00"),
        ("7 days ago", "2026-04-03T05:00:00"),
        ("6 months ago", "2025-10-10T05:00:00"),
    ],
)
def test_a_moment_is_read_as_it_is_written(text, expected):
    with time_machine.travel(datetime(2026, 4, 9, 20, tzinfo=UTC), tick=False):
        assert parse_moment(text, TOKYO).isoformat() == f"{expected}+09:00"


@pytest.mark.parametrize("text", ["", "01/02/2026", "2026-02-30", "2026-04-01 25:00", "0001-01-01", "soon"])
def test_an_ambiguous_or_impossible_moment_is_refused(text):
    with pytest.raises(Refusal, match="Write it like"):
        parse_moment(text, TOKYO)


@pytest.mark.parametrize(
    ("age", "day"),
    [("365", "2031-04-01"), ("2w", "2032-03-17"), ("1 month", "2032-02-29"), ("１ Year ago", "2031-03-31")],
)
def test_ages_follow_the_calendar(age, day):
    assert before(datetime(2032, 3, 31, tzinfo=UTC), age).date().isoformat() == day


@pytest.mark.parametrize("age", ["", "6m", "-1 day", "9999 years", "999999 weeks"])
def test_an_ambiguous_or_impossible_age_is_refused(age):
    with pytest.raises(Refusal, match="is not an age"):
        before(datetime(2032, 3, 31, tzinfo=UTC), age)
