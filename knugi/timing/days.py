"""Run days of the month, and crawl hours of the day."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import count, groupby

from knugi.messages import Refusal

ALL_DAYS = range(1, 32)


def parse_days(text: str) -> list[int]:
    """Read `1,15`, `1-7`, `all` or `none`, also as typed on a Japanese keyboard."""
    plain = re.sub(r"\s*[-~〜ー−]\s*", "-", unicodedata.normalize("NFKC", text).strip().lower())
    if plain in ("all", "none"):
        return list(ALL_DAYS) if plain == "all" else []
    days: set[int] = set()
    for part in re.split(r"[,、\s]+", plain.strip(",、")):
        match = re.fullmatch(r"(\d{1,2})(?:-(\d{1,2}))?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= 31:
            raise Refusal(
                "“%(text)s” is not a day from 1 to 31. Write days like 1,15 or 1-7, or all, or none.", text=part
            )
        days.update(range(first, last + 1))
    return sorted(days)


def format_days(days: Collection[int]) -> str:
    """The shortest text that `parse_days` reads back."""
    if len(days) in (0, len(ALL_DAYS)):
        return "all" if days else "none"
    stretches = ([day for _, day in run] for _, run in groupby(enumerate(sorted(days)), lambda p: p[1] - p[0]))
    return ",".join(f"{s[0]}-{s[-1]}" if len(s) > 2 else ",".join(map(str, s)) for s in stretches)


def run_days(days: Collection[int], start: date, step: int = 1) -> Iterator[date]:
    """The ticked dates from `start` on, or back from it with a step of -1. A day that a month lacks is skipped."""
    if days:
        dates = (start + timedelta(days=offset) for offset in count(0, step))
        yield from (day for day in dates if day.day in days)


def day_span(day: date, zone: tzinfo) -> tuple[datetime, datetime]:
    """When a date begins in a zone, and when the next one does."""
    return datetime.combine(day, time(), zone), datetime.combine(day + timedelta(days=1), time(), zone)


def within_hours(hour: int, start: int | None, end: int | None) -> bool:
    """Whether an hour lies from `start` up to `end`, which may be past midnight. No bounds mean all day."""
    if start is None or end is None:
        return True
    return (hour - start) % 24 < (end - start) % 24
