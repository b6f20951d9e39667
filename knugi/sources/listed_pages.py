"""The pages that a product's source listed before, compared with a new reading."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from knugi.db.bulk import batched
from knugi.models import Page
from knugi.models.pages import FORMER_SITE, GONE, SOME_DOCUMENT
from knugi.models.sources import Source
from knugi.net.urls import origin_of
from knugi.sources.collector import UrlCollector
from knugi.sources.pages import BATCH
from knugi.sources.retirement import is_emptied, missing_pages, retire


class MissingPage(NamedTuple):
    id: int
    url: str
    listed_in: int
    is_new: bool  # no earlier reading lacked it


class ListedPages:
    """Make it before the reading is stored. A page that was added by hand is never missing."""

    def __init__(self, source: Source, collector: UrlCollector) -> None:
        self.source = source
        self.missing: list[MissingPage] = []
        self.origins: set[str] = set()  # of all the pages that were listed
        self.some_are_back = False  # of those that an earlier reading lacked
        self._collector, self._work = collector, collector.work
        self._excluded: list[int] = []
        self._by_hand: list[int] = []
        # By the document that listed them before, the documents that list its pages now.
        self._now_in: defaultdict[int, Counter[int]] = defaultdict(Counter)
        rows = source.pages.values_list("pk", "url", "listed_in", "unlisted_at", "from_source")
        for pk, url, listed_in, unlisted_at, from_source in rows.iterator():
            self.origins.add(origin_of(url))
            if (now_in := collector.found_urls.listed_in(url)) is not None:
                self._now_in[listed_in][now_in or listed_in] += 1
                self.some_are_back |= bool(unlisted_at)
            elif not from_source:
                self._by_hand.append(pk)
            elif not collector.patterns.allows(url):
                self._excluded.append(pk)
            else:
                self.missing.append(MissingPage(pk, url, listed_in, is_new=not unlisted_at))

    def mark(self, missing: Sequence[MissingPage], now: datetime) -> None:
        """Note that they have left. Without a `lastmod`, incremental crawling takes them too."""
        by_document = defaultdict(list)
        for page in missing:
            by_document[page.listed_in].append(page.id)
        for document, of_document in by_document.items():
            successor = self._successor(document, len(of_document))
            for ids in batched(of_document, BATCH):
                with self._work.transaction():
                    pages = Page.objects.current().filter(pk__in=ids, from_source=True)
                    pages.filter(unlisted_at=None).update(unlisted_at=now, lastmod=None)
                    pages.exclude(listed_in=successor).update(listed_in=successor)

    def _successor(self, document: int, missing: int) -> int:
        """Where its other pages are now, so that a sitemap that was only renamed does not seem to be emptied."""
        now_in = self._now_in[document]
        if not now_in or is_emptied(missing, now_in.total()):
            return document
        if document == SOME_DOCUMENT and set(self.source.filled_sitemaps) - set(self._collector.filled_sitemaps):
            return document
        return now_in.most_common(1)[0][0]

    def mark_unnamed(self, now: datetime) -> None:
        """Feeds and links name only some pages, so one that they gave has left only while it is also gone."""
        found_urls, product = self._collector.found_urls, self.source.product
        of_links = product.pages.current().filter(from_source=True, listed_in=0, discovered=False)
        if (live := missing_pages(product.pk).filter(listed_in=0).exclude(GONE)).exists():
            with self._work.transaction():
                live.update(unlisted_at=None)
        if not all(found.listed_in for found in found_urls):
            gone = of_links.filter(GONE, unlisted_at=None).values_list("pk", "url")
            self.mark([MissingPage(pk, url, 0, is_new=True) for pk, url in gone if url not in found_urls], now)

    def leave_former_site(self) -> int:
        """Retire the pages at a former site address, unless the source still names its host. Returns how many."""
        former = self.source.product.pages.filter(listed_in=FORMER_SITE)
        if not (urls := dict(former.values_list("pk", "url"))):
            return 0
        origins, count = {origin_of(found.url) for found in self._collector.found_urls}, 0
        for ids in batched(urls, BATCH):
            with self._work.transaction():
                own = former.filter(pk__in=ids, from_source=True).values_list("pk", flat=True)
                count += retire([pk for pk in own if origins and origin_of(urls[pk]) not in origins])
                former.filter(pk__in=ids).update(listed_in=0)
        return count

    def let_go(self) -> int:
        """Retire the pages that the patterns leave out, and disown those added by hand. Returns how many it retired."""
        for ids in batched(self._by_hand, BATCH):
            with self._work.transaction():
                Page.objects.filter(pk__in=ids).update(listed_in=0)
        count = 0
        for ids in batched(self._excluded, BATCH):
            with self._work.transaction():
                count += retire(ids)
        return count
