"""A list's filters name “Today”, “Past 7 days”, “This month” and “This year” by their dates. These move them on."""

from datetime import datetime, timedelta

from django.http import QueryDict
from django.utils import timezone


def moved_to_today(filters: QueryDict, chosen_at: datetime) -> QueryDict:
    """Other dates were typed by hand, and stay."""
    moved = filters.copy()
    today = dict(zip(_periods(chosen_at), _periods(timezone.now()), strict=True))
    for field in (name.removesuffix("__gte") for name in filters if name.endswith("__gte")):
        since, until = f"{field}__gte", f"{field}__lt"
        if period := today.get((filters.get(since, ""), filters.get(until, ""))):
            moved[since], moved[until] = period
    return moved


def _periods(moment: datetime) -> list[tuple[str, str]]:
    """As Django's `DateFieldListFilter` writes them."""
    day = timezone.localtime(moment).replace(hour=0, minute=0, second=0, microsecond=0)
    tomorrow, month, year = day + timedelta(days=1), day.replace(day=1), day.replace(month=1, day=1)
    periods = [
        (day, tomorrow),
        (day - timedelta(days=7), tomorrow),
        (month, (month + timedelta(days=31)).replace(day=1)),
        (year, year.replace(year=year.year + 1)),
    ]
    return [(str(since), str(until)) for since, until in periods]
