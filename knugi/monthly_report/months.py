"""The month of a report, which is given by its first day."""

import re
from datetime import date, timedelta

from knugi.messages import Refusal


def parse_month(text: str) -> date:
    if not (match := re.fullmatch(r"(2[0-9]{3})-(0[1-9]|1[0-2])", text)):
        raise Refusal("“%(text)s” is not a month. Write it like 2026-04.", text=text)
    return date(int(match[1]), int(match[2]), 1)


def month_before(day: date) -> date:
    return (day.replace(day=1) - timedelta(days=1)).replace(day=1)


def days_of(month: date) -> list[date]:
    return [day for day in (month + timedelta(days=n) for n in range(31)) if day.month == month.month]
