"""Downloads as Search Console makes them, and figures stored without one."""

import io
from datetime import timedelta
from zipfile import ZipFile

from django.utils import timezone

from knugi.search_console.storing import DayRow, PageRow, store_days, store_pages

PAGES_HEADER = "Top pages,Clicks,Impressions,CTR,Position"
DATES_HEADER = "Date,Clicks,Impressions,CTR,Position"


def table(*lines):
    return "\n".join(lines).encode()


def zipped(**tables):
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        for name, lines in tables.items():
            archive.writestr(f"{name}.csv", table(*lines))
    return data.getvalue()


def days_ago(days):
    return timezone.now().date() - timedelta(days=days)


def give_clicks(product, origin, clicks, *, days=28, ago=3):
    """`clicks` goes by path."""
    rows = [PageRow(origin + path, count, 10 * count) for path, count in clicks.items()]
    return store_pages(product, rows, start=days_ago(ago + days - 1), end=days_ago(ago))


def give_days(product, clicks, *, ago=3, **how):
    """The last of `clicks` are those of some days `ago`."""
    rows = [DayRow(days_ago(ago + back), count, 10 * count) for back, count in enumerate(reversed(clicks))]
    store_days(product, rows, start=rows[-1].day, end=rows[0].day, **how)
