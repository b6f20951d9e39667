"""The pages that a product's source listed before, compared with a new reading."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.db import connection
from django.db.models import QuerySet

from knugi.audit.thresholds import MANY_PAGES, MANY_PAGES_POWER
from knugi.db.bulk import batched
from knugi.models import Page
from knugi.models.sources import Source
from knugi.net.urls import origin_of
from knugi.sources.collector import UrlCollector
from knugi.sources.found_urls import Found
from knugi.sources.pages import BATCH
from knugi.sources.retirement import retire

# A page that was deleted a moment ago selects nothing, where a plain insert would fail.
_ENROL = "INSERT INTO source_pages (source_id, page_id) SELECT %s, id FROM pages WHERE id = %s ON CONFLICT DO NOTHING"


class MissingPage(NamedTuple):
    id: int
    url: str
    held: bool  # since an earlier reading


def are_many(count: float, listed: int) -> bool:
    """Of the pages that leave a source at once."""
    return count >= max(MANY_PAGES, listed**MANY_PAGES_POWER)


class ListedPages:
    """Make it before the reading is stored. A file that was imported by hand and is now kept `takes_over` its pages."""

    def __init__(self, source: Source, collector: UrlCollector, *, takes_over: bool = False) -> None:
        self.source = source
        self.missing: list[MissingPage] = []
        self.origins: set[str] = set()  # of all the pages that were listed
        self.held_are_back = False  # some of them, at least
        self._work = collector.work
        self._takes_over = takes_over
        self._ids: set[int] = set()
        self._unwanted: list[int] = []
        for pk, url, held, retired in source.pages.values_list("pk", "url", "held", "retired").iterator():
            self._ids.add(pk)
            self.origins.add(origin_of(url))
            if url in collector.found_urls:
                self.held_are_back |= held
            elif retired or not collector.patterns.allows(url):
                self._unwanted.append(pk)
            else:
                self.missing.append(MissingPage(pk, url, held))

    def are_many(self, count: float) -> bool:
        return are_many(count, len(self._ids) - len(self._unwanted))

    def enrol(self, found: Sequence[Found]) -> None:
        """Call this inside `exclusive()`, once these URLs have their pages."""
        pages = Page.objects.filter(product=self.source.product_id, url__in=[each.url for each in found])
        ids = dict(pages.values_list("url", "pk"))
        listed = {ids[each.url] for each in found if each.exhaustive and each.url in ids}
        if self._takes_over:
            pages.update(from_source=True)
        with connection.cursor() as cursor:
            cursor.executemany(_ENROL, [(self.source.pk, pk) for pk in sorted(listed - self._ids)])

    def hold(self, missing: Sequence[MissingPage]) -> None:
        """They stay watched. Without a `lastmod`, incremental crawling takes them too."""
        for ids in batched([page.id for page in missing if not page.held], BATCH):
            with self._work.transaction():
                Page.objects.filter(pk__in=ids).update(held=True, lastmod=None)

    def let_go(self, missing: Sequence[MissingPage]) -> int:
        """Each is crawled once more, and then retired. Returns how many."""
        return self._strike_off([page.id for page in missing], lambda pages: pages.update(leaving=True))

    def retire_excluded(self) -> int:
        """Such a page has not left the site, and its owner does not want it fetched again. Returns how many."""
        return self._strike_off(self._unwanted, retire)

    def _strike_off(self, page_ids: list[int], then: Callable[[QuerySet[Page]], int]) -> int:
        count = 0
        for ids in batched(page_ids, BATCH):
            with self._work.transaction():
                count += then(strike_off(self.source, ids))
        return count


def strike_off(source: Source, page_ids: list[int]) -> QuerySet[Page]:
    """The source no longer counts these pages as its own. Returns those that may now be retired."""
    Source.pages.through.objects.filter(source=source, page__in=page_ids).delete()
    pages = Page.objects.filter(pk__in=page_ids)
    pages.filter(held=True).update(held=False)
    return pages.filter(from_source=True).current()
