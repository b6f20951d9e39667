"""Adding pages to a product."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, connections

from knugi.db.bulk import batched, update_rows
from knugi.db.locking import exclusive
from knugi.history import record_pages
from knugi.hosts.leases import host_ids
from knugi.links.storing import note_list_changes
from knugi.messages import Message
from knugi.models import Page, Product
from knugi.models.discovery import Discovery
from knugi.net.urls import host_of, normalise, readable
from knugi.sources.found_urls import Found

# Each commit rewrites much of the URL index, so fewer are faster. This many hold the lock for a tenth of a second.
BATCH = 3000


class _State(NamedTuple):
    """What an import can change in a page that is known."""

    lastmod: datetime | None
    from_source: bool
    listed_in: int
    unlisted_at: datetime | None
    retired: bool
    status: int | None
    discovered: bool
    on_trial: bool


class Batch:
    """Some distinct URLs, compared with a product's pages. Only `save` needs the write lock.

    A page that was ever added `by_hand` stays, whatever the product's source says of it later. Only the `kept` source
    says where a page is listed, and that one which was missing is back.
    """

    def __init__(self, product: Product, found: Sequence[Found], *, by_hand: bool, kept: bool = False) -> None:
        self._kept = kept
        self._product = product
        self._by_hand = by_hand
        self._changed: list[Page] = []
        self.new: list[Found] = []
        self.known: list[str] = []
        self.returned: list[str] = []
        pages = product.pages.filter(url__in=[each.url for each in found])
        states = {url: (pk, _State(*state)) for url, pk, *state in pages.values_list("url", "pk", *_State._fields)}
        for each in found:
            if each.url in states:
                self._compare(each, *states[each.url])
            else:
                self.new.append(each)

    def save(self, **of_new: Any) -> None:
        """Call this inside `exclusive()`. `of_new` are further fields of the new pages."""
        if self.returned:
            note_list_changes(self._product.pages.filter(url__in=self.returned))
        update_rows(self._changed, _State._fields)
        self.insert(**of_new)

    def _compare(self, found: Found, pk: int, state: _State) -> None:
        (self.returned if state.retired else self.known).append(found.url)
        lastmod = found.lastmod
        # A feed's date or an old spreadsheet's must not hide an edit that the sitemap has announced.
        if state.lastmod and (self._by_hand or not found.listed_in):
            lastmod = max(state.lastmod, lastmod or state.lastmod)
        wanted = state._replace(lastmod=lastmod, discovered=False, on_trial=False)
        if state.retired:  # what it answered last is no longer known to be so
            wanted = wanted._replace(retired=False, status=None)
        if self._kept:
            wanted = wanted._replace(listed_in=found.listed_in or state.listed_in, unlisted_at=None)
        elif self._by_hand:
            listed_in = 0 if state.unlisted_at else state.listed_in
            wanted = wanted._replace(from_source=False, listed_in=listed_in, unlisted_at=None)
        if wanted != state:
            self._changed.append(Page(pk=pk, **wanted._asdict()))

    def insert(self, **fields: Any) -> None:
        """Only the new pages. It is in SQL, since the ORM would take five times as long."""
        if not self.new:
            return
        connection = connections[DEFAULT_DB_ALIAS]
        own, blank = ["url", "decoded_url", "host_id", "lastmod", "listed_in"], Page(product=self._product, **fields)
        blank.from_source = not self._by_hand
        alike = {
            str(field.column): field.get_db_prep_save(getattr(blank, field.attname), connection)
            for field in Page._meta.fields
            if not field.primary_key and field.column not in own
        }
        hosts = host_ids(host_of(found.url) for found in self.new)
        time, shared = connection.ops.adapt_datetimefield_value, tuple(alike.values())
        rows = [
            (url, _decoded(url), hosts[host_of(url)], time(lastmod), listed_in if self._kept else 0, *shared)
            for url, lastmod, listed_in in self.new
        ]
        columns = [connection.ops.quote_name(column) for column in (*own, *alike)]
        places = ", ".join(["%s"] * len(columns))
        with connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO pages ({', '.join(columns)}) VALUES ({places}) ON CONFLICT DO NOTHING", rows
            )


def add_pages(product: Product, urls: Iterable[str]) -> int:
    """Add exactly these URLs by hand, whatever the product's patterns. Returns how many were new or retired."""
    added: list[str] = []
    for found in batched(map(Found, dict.fromkeys(map(normalise, urls))), BATCH):
        with exclusive():
            batch = Batch(product, found, by_hand=True)
            batch.save()
        added += [*(each.url for each in batch.new), *batch.returned]
    if added:
        with exclusive():
            record_pages(product, Message("Added pages: %(count)s", count=len(added)), added, len(added))
    return len(added)


def add_on_trial(
    product: Product, urls: Iterable[str], *, discovered: bool = True, absent_at: datetime | None = None
) -> list[str]:
    """Add those of these normalised URLs that are new, for `discovery/` to judge. Returns them.

    One that is not `discovered` stays, once it has passed, whether anything links to it or not.
    """
    added: list[str] = []
    for found in batched(map(Found, dict.fromkeys(urls)), BATCH):
        with exclusive():
            Discovery.objects.get_or_create(product_id=product.pk)
            batch = Batch(product, found, by_hand=not discovered)
            batch.insert(on_trial=True, discovered=discovered, absent_at=absent_at)
        added += [each.url for each in batch.new]
    return added


def _decoded(url: str) -> str:
    return shown if ("%" in url or "xn--" in url) and (shown := readable(url)) != url else ""
