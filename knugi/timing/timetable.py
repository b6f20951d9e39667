"""The times at which a job's schedule fires. Every time that is returned is in UTC."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import count, takewhile

from knugi.messages import Refusal
from knugi.timing.cron import YEARS, Cron, on_the_wall

MAX_LENGTH = 200

_INTERVAL = re.compile(r"(?:every )?([0-9]+) ?(second|minute|hour|day|week)s?")
_LONGEST_INTERVAL = 3660 * 86400
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}
_LOOK_BACK = 30 * 366 * 86400
_INSTANT = timedelta(microseconds=1)


def check_year(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise Refusal("A scheduled time must lie in the years %(first)s to %(last)s.", first=YEARS[0], last=YEARS[-1])
    return moment


class Interval:
    """Steps before and after an anchor. Steps of days keep their time of day across a clock change."""

    def __init__(self, number: int, unit: str, zone: tzinfo, anchor: datetime) -> None:
        if not 0 < number * _UNITS[unit] <= _LONGEST_INTERVAL:
            raise Refusal("An interval must be from one second to ten years.")
        self._step = timedelta(seconds=number * _UNITS[unit])
        self._by_the_wall = unit in ("day", "week")
        self._zone = zone
        self._anchor = anchor.astimezone(UTC).replace(microsecond=0)

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        wall = self._anchor.astimezone(self._zone).replace(tzinfo=None)
        for steps in count((moment - self._anchor) // self._step - 1):
            span = steps * self._step
            time = on_the_wall(wall + span, self._zone) if self._by_the_wall else self._anchor + span
            if time.year > YEARS[-1]:
                return
            if time > moment:
                moment = time
                yield time


class Timetable:
    """A schedule in a zone, from `starts` to `ends`, both included. The empty schedule has no times.

    An interval counts from `starts`, or else from `anchor`.
    """

    def __init__(
        self, text: str, zone: tzinfo, anchor: datetime, starts: datetime | None = None, ends: datetime | None = None
    ) -> None:
        self.text = " ".join(unicodedata.normalize("NFKC", text).split())
        self._starts, self._ends = starts, ends
        self._rule: Cron | Interval | None = None
        if len(self.text) > MAX_LENGTH:
            raise Refusal("A schedule has at most %(most)s characters.", most=MAX_LENGTH)
        if match := _INTERVAL.fullmatch(self.text.lower()):
            self._rule = Interval(int(match[1]), match[2], zone, starts or anchor)
        elif self.text:
            self._rule = Cron(self.text, zone)

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        if self._starts:
            moment = max(moment, self._starts.astimezone(UTC) - _INSTANT)
        return takewhile(lambda time: self._ends is None or time <= self._ends, self._unbounded(moment))

    def next_after(self, moment: datetime) -> datetime | None:
        return next(self.times_after(moment), None)

    def latest_by(self, moment: datetime) -> datetime | None:
        """The last time up to this moment and the end. It may lie before the start, where a first span begins."""
        moment = min(moment.astimezone(UTC), self._ends or moment).astimezone(UTC)

        def first_within(seconds: int) -> datetime | None:
            time = next(self._unbounded(moment.replace(microsecond=0) - timedelta(seconds=seconds)), None)
            return time if time and time <= moment else None

        # Searched for rather than walked to, since a long downtime can have missed millions of times.
        return first_within(bisect_left(range(_LOOK_BACK), True, key=lambda seconds: bool(first_within(seconds))))

    def previous_to(self, moment: datetime) -> datetime | None:
        return self.latest_by(moment.astimezone(UTC) - _INSTANT)

    def _unbounded(self, moment: datetime) -> Iterator[datetime]:
        return self._rule.times_after(moment.astimezone(UTC)) if self._rule else iter(())
