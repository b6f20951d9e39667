from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knugi.messages import Refusal
from knugi.timing.timetable import Timetable

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
# Clocks that change at 02:00, at midnight, by half an hour, by two hours, and off the full hour.
ZONES = [
    *("America/New_York", "Europe/Berlin", "America/Havana", "America/Santiago", "Australia/Lord_Howe"),
    *("Antarctica/Troll", "Pacific/Chatham", "Asia/Beirut"),
]


def coming(text, start, zone="Asia/Tokyo", count=3, **bounds):
    zone, start = ZoneInfo(zone), datetime.fromisoformat(start)
    start = start.replace(tzinfo=start.tzinfo or zone)
    bounds = {name: datetime.fromisoformat(value).replace(tzinfo=zone) for name, value in bounds.items()}
    times = islice(Timetable(text, zone, start, **bounds).times_after(start), count)
    return [f"{time.astimezone(zone):%y-%m-%d %H:%M:%S}".removesuffix(":00") for time in times]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 3 * * *", ["30-06-01 03:00", "30-06-02 03:00", "30-06-03 03:00"]),
        ("０　３　＊　＊　＊", ["30-06-01 03:00", "30-06-02 03:00", "30-06-03 03:00"]),
        ("@Hourly", ["30-06-01 01:00", "30-06-01 02:00", "30-06-01 03:00"]),
        ("@weekly", ["30-06-02 00:00", "30-06-09 00:00", "30-06-16 00:00"]),
        ("@yearly", ["31-01-01 00:00", "32-01-01 00:00", "33-01-01 00:00"]),
        ("0 */5 * * * ?", ["30-06-01 00:05", "30-06-01 00:10", "30-06-01 00:15"]),
        ("15,45 0/20 9 ? * *", ["30-06-01 09:00:15", "30-06-01 09:00:45", "30-06-01 09:20:15"]),
        ("0 0 9 ? * 1", ["30-06-03 09:00", "30-06-10 09:00", "30-06-17 09:00"]),
        ("0 9 * * sat-sun", ["30-06-01 09:00", "30-06-02 09:00", "30-06-08 09:00"]),
        ("0 0 9 L * ?", ["30-06-30 09:00", "30-07-31 09:00", "30-08-31 09:00"]),
        ("0 0 0 1 1 ? 2029,2032-2033", ["32-01-01 00:00", "33-01-01 00:00"]),
        ("0 0 * 1 1 ? 2031/60", ["31-01-01 00:00", "31-01-01 01:00", "31-01-01 02:00"]),
        ("0 0 29 2 *", ["32-02-29 00:00", "36-02-29 00:00", "40-02-29 00:00"]),
        ("35 minutes", ["30-06-01 00:35", "30-06-01 01:10", "30-06-01 01:45"]),
        ("1 hour", ["30-06-01 01:00", "30-06-01 02:00", "30-06-01 03:00"]),
        ("", []),
        ("0 0 0 1 1 ? 2020", []),
        ("0 0 */20 2 1#2", []),
    ],
)
def test_each_form_gives_its_times(text, expected):
    assert coming(text, "2030-06-01 00:00") == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("0 /5 * * ?", "six fields"),
        ("61 * * * *", "“61” is not a minute"),
        ("0 22-2 * * *", "not an hour"),
        ("0 0 0 15W * ?", "not a day of the month"),
        ("0 0 * * 8", "not a weekday"),
        ("0 ? * * * *", "not a minute"),
        ("*/0 * * * *", "not a minute"),
        ("0 0 30 2 *", "never fires"),
        ("0 0 0 1 1 ? 30", "not a year"),
        ("* * * *", "not a schedule"),
        ("@reboot", "not a schedule"),
        ("-5 minutes", "not a schedule"),
        ("0 minutes", "one second to ten years"),
        ("99999999999999 weeks", "one second to ten years"),
        ("1" * 5000 + " * * * *", "at most 200"),
    ],
)
def test_a_malformed_schedule_is_refused_with_the_reason(text, reason):
    with pytest.raises(Refusal, match=reason):
        coming(text, "2030-06-01 00:00")


def test_start_and_end_are_included_and_an_interval_counts_from_the_start():
    bounds = {"starts": "2030-06-02 03:00", "ends": "2030-06-03 03:00"}
    assert coming("0 3 * * *", "2030-06-01", **bounds) == ["30-06-02 03:00", "30-06-03 03:00"]
    assert coming("13 hours", "2030-06-01", **bounds) == ["30-06-02 03:00", "30-06-02 16:00"]


@pytest.mark.parametrize("text", ["30 {} * * *", "0 30 {} * * ?"])
def test_a_skipped_time_fires_as_the_clocks_jump_and_a_repeated_one_once(text):
    spring = coming(text.format(2), "2030-03-09", "America/New_York")
    assert spring == ["30-03-09 02:30", "30-03-10 03:00", "30-03-11 02:30"]
    autumn = coming(text.format(1), "2030-11-02", "America/New_York")
    assert autumn == ["30-11-02 01:30", "30-11-03 01:30", "30-11-04 01:30"]
    assert coming(text.format(1), "2030-11-03 01:10-05:00", "America/New_York", 1) == ["30-11-04 01:30"]


@cache
def clock_changes(zone):
    days = [datetime(2029, 1, 1, tzinfo=UTC) + number * DAY for number in range(3 * 365)]
    return [day for day in days if day.astimezone(zone).utcoffset() != (day + DAY).astimezone(zone).utcoffset()]


@st.composite
def around_a_clock_change(draw):
    zone = ZoneInfo(draw(st.sampled_from(ZONES)))
    return zone, draw(st.sampled_from(clock_changes(zone))) + draw(st.integers(-1440, 1440)) * MINUTE


def watched(zone, start, minutes, hours):
    """The firings of two days, by someone who looks at the wall clock every minute."""
    furthest = max((start - back * MINUTE).astimezone(zone).replace(tzinfo=None) for back in range(180))
    for moment in (start + ahead * MINUTE for ahead in range(1, 2 * 1440 + 1)):
        wall = moment.astimezone(zone).replace(tzinfo=None)
        newly_reached = [furthest + n * MINUTE for n in range(1, (wall - furthest) // MINUTE + 1)]
        furthest = max(furthest, wall)
        if any(
            time.minute in minutes and time.hour in hours for time in ([wall] if len(hours) == 24 else newly_reached)
        ):
            yield moment


@settings(max_examples=60)
@given(
    around_a_clock_change(),
    st.sets(st.sampled_from([0, 15, 30, 45, 59]), min_size=1),
    st.sets(st.sampled_from([23, 0, 1, 2, 3, 4, 12]), min_size=1) | st.just(set(range(24))),
    st.sampled_from(["{} {} * * *", "0 {} {} * * ?", "0 {} {} ? * * *"]),
)
def test_the_times_are_those_that_a_clock_watcher_sees(change, minutes, hours, form):
    zone, start = change
    timetable = Timetable(form.format(*(",".join(map(str, each)) for each in (minutes, hours))), zone, start)
    times = list(takewhile(lambda time: time <= start + 2 * DAY, timetable.times_after(start)))
    assert times == list(watched(zone, start, minutes, hours))


@given(
    around_a_clock_change(),
    st.sampled_from(
        ["30 2 * * *", "*/20 0-3 * * *", "@hourly", "7,30 */30 * * * ?", "@monthly", "35 minutes", "1 day"]
    ),
)
def test_stepping_back_and_starting_afresh_meet_the_same_times(change, text):
    zone, start = change
    timetable = Timetable(text, zone, start - 3 * DAY)
    first, second, third = islice(timetable.times_after(start), 3)
    assert start < first < second < third
    assert (timetable.next_after(second), timetable.previous_to(second)) == (third, first)
    assert timetable.latest_by(second) == timetable.latest_by(third - timedelta(microseconds=1)) == second


@given(around_a_clock_change())
def test_an_interval_of_minutes_keeps_its_length_and_one_of_days_its_time_of_day(change):
    zone, start = change
    steps = list(islice(Timetable("35 minutes", zone, start).times_after(start), 90))
    assert steps == [start + 35 * number * MINUTE for number in range(1, 91)]
    noon = (start - 2 * DAY).astimezone(zone).replace(hour=12, minute=0)
    days = islice(Timetable("1 day", zone, noon).times_after(noon), 5)
    assert [day.astimezone(zone).replace(tzinfo=None) - noon.replace(tzinfo=None) for day in days] == [
        number * DAY for number in range(1, 6)
    ]
