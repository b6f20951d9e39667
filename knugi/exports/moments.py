"""Dates and times as people write them."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, tzinfo

from django.utils import timezone

from knugi.messages import Refusal

_WRITTEN = re.compile(
    r"(\d{4})[-/.年](\d\d?)(?:[-/.月](\d\d?)日?|月)?"
    r"(?:[t ]*(?<!\d)(\d\d?)[:時](?:(\d\d?)(?:[:分](?:(\d\d?)(\.\d+)?秒?)?)?)?)?"
    r" *(z|utc|gmt|jst|[+-]\d\d(?::?\d\d)?)?"
)
_AGO = re.compile(r"(\d{1,6}) *(minute|hour|day|week)s?(?: +ago)?")
_OFFSETS = {"z": "+00", "utc": "+00", "gmt": "+00", "jst": "+09"}
_DAYS = {"yesterday": -1, "today": 0, "tomorrow": 1}


def parse_moment(text: str, zone: tzinfo) -> datetime:
    """A date means the start of that day, and a time without an offset is in `zone`."""
    try:
        moment = _read(unicodedata.normalize("NFKC", text).strip().lower(), timezone.now().astimezone(zone))
        moment = moment.replace(tzinfo=moment.tzinfo or zone)
        return moment.astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        raise Refusal(
            "“%(text)s” is not a date or a time. Write it like 2026-04-01, 2026-04-01 09:30 or 7 days ago.", text=text
        ) from None


def _read(text: str, now: datetime) -> datetime:
    if text == "now":
        return now
    if text in _DAYS:
        return datetime.combine(now.date() + timedelta(days=_DAYS[text]), datetime.min.time())
    if ago := _AGO.fullmatch(text):
        return now.astimezone(UTC) - timedelta(**{f"{ago[2]}s": int(ago[1])})
    if written := _WRITTEN.fullmatch(text):
        year, month, day, hour, minute, second, fraction, offset = written.groups("")
        clock = f"{hour:0>2}:{minute:0>2}:{second:0>2}{fraction}{_OFFSETS.get(offset, offset)}"
        text = f"{year}-{month:0>2}-{day or 1:0>2}T{clock}"
    return datetime.fromisoformat(text.upper())
