"""Marking the pages on which every regression is an error."""

from collections import defaultdict
from collections.abc import Iterable

from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.severity import reassess
from knugi.history import record_pages
from knugi.messages import Message
from knugi.models import Finding, Page, Product


def set_key_pages(page_ids: Iterable[int], *, marked: bool) -> int:
    """Returns how many pages this changed."""
    changed: dict[int, list[str]] = defaultdict(list)
    for ids in batched(page_ids):
        with exclusive():
            pages = Page.objects.filter(pk__in=ids).exclude(marked_as_key=marked)
            for product_id, url in pages.order_by("id").values_list("product", "url"):
                changed[product_id].append(url)
            pages.update(marked_as_key=marked)
            reassess(Finding.objects.filter(page__in=ids))
    with exclusive():
        for product in Product.objects.kept().filter(pk__in=changed):
            urls = changed[product.pk]
            if marked:
                action = Message("Marked key pages: %(count)s", count=len(urls))
            else:
                action = Message("Unmarked key pages: %(count)s", count=len(urls))
            record_pages(product, action, urls, len(urls), deleted=not marked)
    return sum(map(len, changed.values()))
