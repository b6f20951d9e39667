"""How much has been checked of the sites that are too little known to be called free of errors."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from knugi.models import Page, Product

# After its first crawl, a site always has a few new pages. It counts from this share of them on.
_UNCHECKED_SHARE = 0.1


class Coverage(NamedTuple):
    """Of the products with these `names`. It `goes_on` when passes take all the rest, whatever the run days."""

    names: list[str]
    checked: int
    pages: int
    goes_on: bool


def coverage_of(products: QuerySet[Product]) -> Coverage | None:
    """None when all of them have been checked, or as good as."""
    pages = Page.objects.current()
    unchecked = pages.filter(checked_at=None)
    counted = (
        products.filter(Exists(unchecked.filter(product=OuterRef("pk"))))
        .select_related("schedule")
        .annotate(pages_n=pages.count_per_product(), unchecked_n=unchecked.count_per_product())
    )
    rows = [row for row in counted if row.schedule.in_first_crawl or row.unchecked_n >= _UNCHECKED_SHARE * row.pages_n]
    if not rows:
        return None
    return Coverage(
        [row.name for row in rows],
        sum(row.pages_n - row.unchecked_n for row in rows),
        sum(row.pages_n for row in rows),
        all(row.schedule.in_first_crawl and row.schedule.enabled for row in rows),
    )
