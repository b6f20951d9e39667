"""When a page was last changed, at the latest.

Incremental crawling skips a page whose last result is later than this time. So whatever a value leaves open, the time
of day or the zone, is filled in with the latest that it could be: that costs a spare fetch, and never hides an edit.
"""

import re
from calendar import monthrange
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime
from functools import lru_cache

LAST_ZONE = timezone(timedelta(hours=-12))
# A spreadsheet stores a date as the number of days since this one, without a zone. These are the years 1982 to 2091.
SERIAL_EPOCH = datetime(1899, 12, 30, tzinfo=LAST_ZONE)
SERIAL = re.compile(r"[3-6]\d{4}(?:\.\d+)?", re.ASCII)
W3C = re.compile(
    r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?)(?:[T ](\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?)?)?)?"
    r" ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def read_lastmod(text: str) -> datetime | None:
    """Read a W3C, an RFC 822 or a spreadsheet's date. A page with any other has none, and is always crawled."""
    if not (text := text.strip()):
        return None
    if SERIAL.fullmatch(text):
        days = float(text) + float(text).is_integer()
        return SERIAL_EPOCH + timedelta(seconds=round(days * 86400))
    try:
        moment = _end_of_period(match) if (match := W3C.fullmatch(text)) else parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or LAST_ZONE).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _end_of_period(match: re.Match[str]) -> datetime:
    year, month, day, hour, minute, second, fraction, zone = match.groups()
    month = month or "12"
    day = day or str(monthrange(int(year), int(month))[1])
    offset = zone if zone and zone[0] in "+-" else "Z" if zone else ""
    clock = f"{hour or 23:0>2}:{minute or 59}:{second or 59}.{fraction or 0}"
    return datetime.fromisoformat(f"{year}-{month:0>2}-{day:0>2}T{clock}{offset}")
