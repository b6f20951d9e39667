"""Dates and times as people write them."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from django.utils import timezone

from knugi.messages import Refusal

_WRITTEN = re.compile(
    r"(\d{4})[-/.年](\d\d?)(?:[-/.月](\d\d?)日?|月)?"
    r"(?:[t ]*(?<!\d)(\d\d?)[:時](?:(\d\d?)(?:[:分](?:(\d\d?)(\.\d+)?秒?)?)?)?)?"
    r" *(z|utc|gmt|jst|[+-]\d\d(?::?\d\d)?)?"
)
_AGE = re.compile(r"([0-9]{1,6}) *(?:(minute|hour|day|week|month|year)s?|([hdwy]))(?: +ago)?")
_LETTERS = {"h": "hour", "d": "day", "w": "week", "y": "year"}
_OFFSETS = {"z": "+00", "utc": "+00", "gmt": "+00", "jst": "+09"}
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}


def parse_moment(text: str, zone: tzinfo) -> datetime:
    """A date means the start of that day, and a time without an offset is in `zone`."""
    try:
        moment = _read(_plain(text), timezone.now().astimezone(zone))
        moment = moment.replace(tzinfo=moment.tzinfo or zone)
        return moment.astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        raise Refusal(
            "“%(text)s” is not a date or a time. Write it like 2026-04-01, 2026-04-01 09:30 or 7 days ago.", text=text
        ) from None


def before(moment: datetime, age: str) -> datetime:
    """A bare number counts days. Months and years follow the calendar."""
    text = _plain(age)
    if match := _AGE.fullmatch(f"{text}d" if text.isdigit() else text):
        number, unit = int(match[1]), match[2] or _LETTERS[match[3]]
        with suppress(ValueError, OverflowError):
            if unit not in ("month", "year"):
                return moment.astimezone(UTC) - timedelta(**{f"{unit}s": number})
            year, month = divmod(moment.year * 12 + moment.month - 1 - number * (12 if unit == "year" else 1), 12)
            day = min(moment.day, calendar.monthrange(year, month + 1)[1])
            return moment.replace(year, month + 1, day).astimezone(UTC)
    raise Refusal("“%(text)s” is not an age. Write it like 90 days, 6 months or 1 year.", text=age)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


def _read(text: str, now: datetime) -> datetime:
    if text == "now":
        return now
    if text in _DAYS:
        return datetime.combine(now.date() + timedelta(days=_DAYS[text]), datetime.min.time())
    if _AGE.fullmatch(text):
        return before(now, text)
    if written := _WRITTEN.fullmatch(text):
        year, month, day, hour, minute, second, fraction, offset = written.groups("")
        clock = f"{hour:0>2}:{minute:0>2}:{second:0>2}{fraction}{_OFFSETS.get(offset, offset)}"
        text = f"{year}-{month:0>2}-{day or 1:0>2}T{clock}"
    return datetime.fromisoformat(text.upper())
