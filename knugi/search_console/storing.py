"""Storing a product's figures by page and by day, wherever they come from. Call these outside `exclusive()`."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import Sum
from django.utils import timezone

from knugi.audit.spelling import site_of
from knugi.db.bulk import insert_values
from knugi.db.locking import exclusive
from knugi.messages import Refusal
from knugi.models import Product
from knugi.models.search_figures import SearchDay, SearchFigures, SearchPage
from knugi.net.urls import normalise, target_of
from knugi.search_console.falls import judge_fall
from knugi.search_console.pages import match_pages


class PageRow(NamedTuple):
    url: str
    clicks: int
    impressions: int | None

    def plus(self, other: "PageRow") -> "PageRow":
        impressions = None if self.impressions is None else self.impressions + (other.impressions or 0)
        return PageRow(self.url, self.clicks + other.clicks, impressions)


class DayRow(NamedTuple):
    day: date
    clicks: int
    impressions: int | None


def store_days(
    product: Product, rows: Iterable[DayRow], *, start: date, end: date, first_incomplete: date | None = None
) -> None:
    """Other days stay as they are. Search Console has no row for a day without impressions, so those are filled in."""
    if not (given := {row.day: row for row in rows if start <= row.day <= end}):
        return
    first = start if product.search_days.filter(day__lt=start).exists() else min(given)
    last = max(*given, min(end, first_incomplete - timedelta(days=1))) if first_incomplete else max(given)
    days = (first + timedelta(days=offset) for offset in range((last - first).days + 1))
    filled = (given.get(day, DayRow(day, 0, 0)) for day in days)
    stored = [
        SearchDay(product=product, is_final=row.day < (first_incomplete or date.max), **row._asdict()) for row in filled
    ]
    with exclusive():
        product.search_days.filter(day__range=(first, last)).delete()
        SearchDay.objects.bulk_create(stored)
        judge_fall(product)


def store_pages(
    product: Product,
    rows: Iterable[PageRow],
    *,
    start: date | None,
    end: date | None,
    days: int | None = None,
    from_download: bool = False,
) -> SearchFigures | None:
    """Replace the figures by page. Without any row of this site, the old ones stay and None is returned.

    Store the period's days first: they give the site's total where the rows are only the first of its pages.
    """
    rows = list(rows)
    if not (own := own_rows(product, rows)):
        return None
    clicks = sum(row.clicks for row in own)
    if start and end:
        days = (end - start).days + 1
        total = product.search_days.filter(day__range=(start, end)).aggregate(total=Sum("clicks"))["total"] or 0
        listed = sum(row.clicks for row in rows)
        # The days count the whole property, of which this site may be only a part.
        clicks = max(clicks, total * clicks // (listed or 1))
    period = {"start": start, "end": end, "days": days, "from_download": from_download, "read_at": timezone.now()}
    with exclusive():
        product.search_pages.all().delete()
        columns = ("product_id", "is_matched", *PageRow._fields)
        insert_values(SearchPage, columns, ((product.pk, False, *row) for row in own), ignore_conflicts=False)
        figures, _ = SearchFigures.objects.update_or_create(
            product=product, defaults={**period, "clicks": clicks, "pages": len(own), "last_page_id": 0}
        )
    match_pages(product)
    return figures


def own_rows(product: Product, rows: Iterable[PageRow]) -> list[PageRow]:
    """Those of the product's site, one for each normalised URL. The clicks on `page#part` are the page's."""
    is_own = _site_test(product)
    own: dict[str, PageRow] = {}
    for row in rows:
        with suppress(Refusal):  # an app's address, or one too long to be watched
            if is_own(url := normalise(row.url)):
                own[url] = own[url].plus(row) if url in own else row._replace(url=url)
    return list(own.values())


def _site_test(product: Product) -> Callable[[str], bool]:
    """A site is the hosts of its address and its pages, or only the address's folder if no page is outside that."""
    urls = list(product.pages.current().values_list("url", flat=True))
    folders = dict.fromkeys(map(site_of, urls), "")
    if product.address:
        site, folder = site_of(product.address), target_of(product.address).rpartition("/")[0]
        is_confined = all(_is_in(url, folder) for url in urls if site_of(url) == site)
        folders[site] = folder if is_confined else ""
    return lambda url: site_of(url) in folders and _is_in(url, folders[site_of(url)])


def _is_in(url: str, folder: str) -> bool:
    return f"{target_of(url)}/".startswith(f"{folder}/")
