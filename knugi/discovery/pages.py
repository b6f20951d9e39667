"""Adding pages that nobody has listed, and switching discovery on and off."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.history import record_pages
from knugi.links.graph import NOTHING_KNOWN
from knugi.links.lookup import page_ids
from knugi.links.site import known_of
from knugi.links.storing import note_list_changes
from knugi.links.summary import may_be_a_page
from knugi.messages import Message
from knugi.models import Page, Product
from knugi.models.discovery import Discovery, HeldProblems
from knugi.models.links import LinkSummary, PageLinks
from knugi.models.sources import Source
from knugi.net.patterns import Patterns
from knugi.products import change_product
from knugi.sources.pages import add_on_trial
from knugi.sources.syncing import stop_following

# The verdicts with which a retired page comes back as it was. With any other it is on trial.
SOUND = ("indexable", "")


class LinkedPage(NamedTuple):
    url: str
    links: int
    # It has answered as a page. Otherwise it has yet to be checked.
    is_live: bool


def linked_pages(product: Product) -> list[LinkedPage]:
    """What the last review of links found outside the list, without the addresses that are known to be no pages."""
    found = dict(LinkSummary.objects.filter(product=product).values_list("unlisted", flat=True).first() or [])
    source, listed, known = Source.of(product), page_ids(product.pk, found), known_of(product.pk, found)
    patterns = Patterns(source.include, source.exclude)
    return [
        LinkedPage(url, found[url], bool(known.get(url, NOTHING_KNOWN).answer))
        for url in not_left_out(product, sorted(found, key=lambda url: (-found[url], url)))
        if url not in listed and patterns.allows(url) and may_be_a_page(url, known.get(url, NOTHING_KNOWN))
    ]


def add_linked_pages(product: Product) -> int:
    """What its first crawl finds to be a page stays, as if added by hand. Returns how many were added."""
    urls = [page.url for page in linked_pages(product)]
    with exclusive():
        if added := add_on_trial(product, urls, discovered=False):
            record_pages(product, Message("Added pages: %(count)s", count=len(added)), added, len(added))
    return len(added)


def not_left_out(product: Product, urls: Iterable[str], at: datetime | None = None) -> list[str]:
    """In their order. With a moment, those that may be read again by then count as not left out."""
    rows, kept = product.left_out.filter(until__gt=at) if at else product.left_out.all(), []
    for some in batched(urls):
        left_out = set(rows.filter(url__in=some).values_list("url", flat=True))
        kept += [url for url in some if url not in left_out]
    return kept


def bring_back(product: Product, page_ids: Iterable[int]) -> None:
    """Retired pages that are linked again. What they answered and linked to is no longer known to be so."""
    for ids in batched(page_ids):
        with exclusive():
            Discovery.objects.get_or_create(product_id=product.pk)
            pages = Page.objects.filter(pk__in=ids, retired=True)
            note_list_changes(pages)
            PageLinks.objects.filter(page__in=pages).delete()
            HeldProblems.objects.filter(page__in=pages).delete()
            pages.exclude(verdict__in=SOUND).update(on_trial=True)
            pages.update(retired=False, discovered=True, from_source=True, status=None, lastmod=None)


def switch_discovery(products: QuerySet[Product], *, on: bool) -> int:
    """Returns how many it changed. Off also ends the following of links that an import began."""
    with exclusive():
        changing = list(products.filter(discover=not on))
        for product in changing:
            change_product(product, discover=on)
        for state in Discovery.objects.filter(product__in=products).exclude(start="") if not on else ():
            stop_following(state.product)
    return len(changing)
