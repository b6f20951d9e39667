"""Dates as pages write them, and whether they have passed."""

import re
from datetime import UTC, date, datetime, timedelta
from email.utils import parsedate_to_datetime

from knugi.extract import PageFacts

_UNAVAILABLE_AFTER = re.compile(r"unavailable_after: ?(.+)")
_DATE = re.compile(
    r"(\d{4})(?:(?:-(\d\d?)|(\d\d)(?=\d\d))(?:-?(\d\d?)"
    r"(?:[T ](?:[01]?\d|2[0-4])(?::?[0-5]\d(?::?[0-6]\d(?:[.,]\d+)?)?)?)?"
    r" ?(?:Z|UTC|GMT|[-+]\d\d?(?::?\d\d)?)?)?)?",
    re.ASCII | re.I,
)


def day_of(text: str) -> date | None:
    """The day of an ISO 8601 date or time. Unpadded numbers and a space for the T pass, as they do with Google."""
    if not (match := _DATE.fullmatch(text)):
        return None
    try:
        return date(int(match[1]), int(match[2] or match[3] or 1), int(match[4] or 1))
    except ValueError:
        return None


def unavailable_since(facts: PageFacts, now: datetime) -> str:
    """The date of an `unavailable_after` rule that has passed, which Google takes for noindex; else ""."""
    dates = (match[1] for rule in facts["robots"] if (match := _UNAVAILABLE_AFTER.match(rule)))
    return next((text.upper() for text in dates if has_passed(text, now)), "")


def has_passed(text: str, now: datetime) -> bool:
    """With a day's grace, so that it has in every time zone."""
    day = _day(text)
    return day is not None and day < now.astimezone(UTC).date() - timedelta(days=1)


def _day(text: str) -> date | None:
    """Of an ISO 8601, RFC 822 or RFC 850 date. A bare year or month names no day."""
    if len(text) >= len("YYYYMMDD") and (day := day_of(text)):
        return day
    try:
        return parsedate_to_datetime(text).date()
    except (ValueError, OverflowError):
        return None
