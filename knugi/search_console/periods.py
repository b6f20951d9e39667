"""Dates and periods, as a download or a spreadsheet writes them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from knugi.sources.formats.dates import SERIAL, SERIAL_EPOCH

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = re.compile(
    rf"\d{{4}} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{{4}}|\d\d)"
    rf"|{_MONTH}\.? \d\d?,? \d{{4}}|\d\d?[- ]{_MONTH}[-,. ]+(?:\d{{4}}|\d\d)"
)
_LENGTH = re.compile(r"(\d{1,2}) ?(day|日|month|[かヶヵカケ]月|hour|時間)")
_DAYS_IN = {"day": 1, "日": 1, "hour": 1 / 24, "時間": 1 / 24}
_DAYS_IN_MONTH = 365 / 12
# Search Console keeps 16 months.
_LONGEST = timedelta(days=600)


class Period(NamedTuple):
    """Both ends are included. "The last 28 days" has only a length."""

    start: date | None = None
    end: date | None = None
    days: int | None = None


def period_of(days: Sequence[date]) -> Period:
    return Period(min(days), max(days), (max(days) - min(days)).days + 1)


def read_period(text: str) -> Period:
    """From words such as "Last 3 months" or "2030/05/01-2030/05/28". Of two periods, the first counts."""
    if len(written := dates_in(text)) > 1:
        return period_of(days) if (days := read_dates(written[:2])) else Period()
    if length := _LENGTH.search(_plain(text)):
        return Period(days=max(1, round(int(length[1]) * _DAYS_IN.get(length[2], _DAYS_IN_MONTH))))
    return Period()


def dates_in(text: str) -> list[str]:
    text = _plain(text)
    return [text] if SERIAL.fullmatch(text) else _DATE.findall(text)


def read_dates(written: Sequence[str]) -> list[date] | None:
    """Of texts that `dates_in` found. 5/6/30 is in May or in June, whichever puts the dates closer together."""
    readings = []
    for is_day_first in (False, True):
        with suppress(ValueError):
            readings.append([_date(text, is_day_first) for text in written])
    closest = min(readings, key=lambda days: max(days) - min(days), default=None)
    return closest if closest and max(closest) - min(closest) <= _LONGEST else None


def _date(text: str, is_day_first: bool) -> date:
    if SERIAL.fullmatch(text):
        return SERIAL_EPOCH.date() + timedelta(days=int(float(text)))
    numbers = [int(each) for each in re.findall(r"\d+", text)]
    if name := re.search(_MONTH, text):
        (day, year), month = numbers, _MONTHS.index(name[0][:3]) + 1
    elif numbers[0] > 99:
        year, month, day = numbers
    elif is_day_first:
        day, month, year = numbers
    else:
        month, day, year = numbers
    return date(year + 2000 * (year < 100), month, day)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:200]).casefold()
