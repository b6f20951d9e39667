"""Pages that have just appeared on the front page or in the sitemap, which a spot check reads within the hour."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

from django.db.models import Q
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.thresholds import GROUP_SHARE
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.discovery import thresholds
from knugi.discovery.addresses import is_calendar_link
from knugi.discovery.intake import Intake
from knugi.discovery.pages import bring_back
from knugi.discovery.scope import Scope, has_discovery
from knugi.extract.headers import values_of
from knugi.extract.link_list import LINK, Link
from knugi.findings.store import FindingBatch, Subject, resolve
from knugi.hosts.polite import PoliteFetcher
from knugi.links.lookup import page_ids, read_links
from knugi.links.storing import gained_at
from knugi.messages import Refusal
from knugi.models import Finding, Page, Run, Task
from knugi.models.discovery import Reason
from knugi.models.links import PageLinks
from knugi.models.sources import Source
from knugi.net.budget import OverBudget
from knugi.net.fetch import Fetch
from knugi.net.urls import FRONT_PAGES, origin_of, target_of
from knugi.sources.addresses import folder_of, is_web, names_document
from knugi.sources.formats.dates import read_lastmod
from knugi.sources.formats.document import read_document
from knugi.sources.formats.entries import MAX_BYTES, Child, Listed
from knugi.sources.found_urls import Found, document_number
from knugi.sources.pages import BATCH, Batch, add_on_trial
from knugi.sources.syncing import is_edited_since, readings_of
from knugi.tampering.floods import SOURCE, held_test, without_floods

_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_LISTED_NOINDEX = "sitemap_to_noindex"


def pages_to_read(run: Run, most: int) -> list[int]:
    """The ids of the new pages that no crawl has read or queued yet."""
    unread = run.product.pages.current().filter(checked_at=None, absent_at__gte=run.created_at - _DAY, queued=None)
    return list(unread.order_by("pk").values_list("pk", flat=True)[: max(0, min(most, thresholds.NEW_PAGES))])


def _gained_on_front_page(run: Run, since: datetime) -> list[Link]:
    product, origin = run.product, run.options["origin"]
    fronts = Q(page__url__in=[product.address, *(origin + path for path in FRONT_PAGES)])
    rows = list(PageLinks.objects.filter(fronts, page__product=product, changed_at__gte=since).exclude(gained=b""))
    return [
        link
        for row, links in zip(rows, read_links(product.pk, rows), strict=True)
        for link in links
        if link.kind == LINK and not link.nofollow
        if (gained_at(bytes(row.gained), link.url, row.changed_at) or 0) >= int(since.timestamp())
    ]


def add_from_front_page(run: Run, fetcher: PoliteFetcher) -> None:
    """With discovery. It comes after the sitemap, so that a page which is in both counts as listed."""
    product = run.product
    if not has_discovery(product):
        return
    if (scope := Scope(product)).state.is_on and (links := _gained_on_front_page(run, run.created_at - _DAY)):
        intake = Intake(scope, fetcher)
        weak = {link.url: Reason.CALENDAR if is_calendar_link(link, on_dated_page=False) else "" for link in links}
        intake.offer({own: weakness for url, weakness in weak.items() if (own := scope.own(url))})
        add_on_trial(product, intake.chosen, absent_at=run.created_at - _HOUR)
        bring_back(product, intake.returning)


class SitemapNews:
    """Adds the new pages of the kept source. It takes none away, and judges nothing: that is left to a sync."""

    def __init__(self, run: Run, source: Source, fetcher: PoliteFetcher) -> None:
        self._run, self._product, self._source, self._fetcher = run, run.product, source, fetcher
        self._unknown: dict[str, Found] = {}
        self._children: list[Child] = []
        self._read: dict[str, float] = {}

    def add(self, top: Fetch, *, is_cut: bool) -> None:
        """`top` is the start of the site's top sitemap, which the spot check has fetched in any case."""
        source = self._source
        is_site = is_web(source.address) and not names_document(source.address)
        if not (source.filled_sitemaps and (is_site or top.url == source.address)):
            return
        self._take(top)
        if is_cut:
            self._children.append(Child(top.url, read_lastmod("".join(values_of(top.headers, "last-modified")))))
        if is_site:
            self._children += [
                Child(url) for url in self._fetcher.sitemaps_of(self._run.options["origin"]) if url != top.url
            ]
        with suppress(OverBudget):
            for url in self._due():
                asked_at = timezone.now().timestamp()
                self._take(self._fetcher.get(url, MAX_BYTES))
                self._read[url] = asked_at
        if self._unknown:
            self._store(folder_of(source.address) if is_site else "/")
        if self._read:
            named = {child.url for child in self._children}
            times = {url: at for url, at in (source.sitemaps_read | self._read).items() if url in named}
            with exclusive():
                Source.objects.filter(pk=source.pk).update(sitemaps_read=times)

    def _take(self, fetch: Fetch) -> None:
        found: dict[str, Found] = {}
        with suppress(Refusal):
            document = read_document(
                fetch.body, base=fetch.final_url, content_type=fetch.content_type, encoding=self._source.encoding
            )
            number = 0 if document.is_feed else document_number(fetch.final_url)
            for entry in document if fetch.ok and document.root else ():
                if isinstance(entry, Listed):
                    found[entry.url] = Found(entry.url, entry.lastmod, number)
                elif isinstance(entry, Child):
                    self._children.append(entry)
        known = page_ids(self._product.pk, found)
        self._unknown |= {url: each for url, each in found.items() if url not in known}

    def _due(self) -> Iterator[str]:
        """The sitemaps whose date has moved. The undated take turns, with discovery or after news on the front page."""
        if not self._children:
            return
        gained = {link.url for link in _gained_on_front_page(self._run, self._run.created_at - 2 * _HOUR)}
        own = [url for url in gained if origin_of(url) == self._run.options["origin"]]
        has_news = len(own) > len(page_ids(self._product.pk, own))
        synced_at = self._last_sync.created_at.timestamp() if self._last_sync else 0

        def read_at(child: Child) -> float:
            return max(synced_at, self._source.sitemaps_read.get(child.url, 0))

        for _ in range(thresholds.SITEMAPS_AFTER_NEWS if has_news else thresholds.SITEMAPS_IN_TURN):
            due = [
                child
                for child in self._children
                if child.url not in self._read
                if (child.lastmod.timestamp() > read_at(child) if child.lastmod else has_news or self._product.discover)
            ]
            if not due:
                return
            yield min(due, key=lambda child: (not child.lastmod, read_at(child))).url

    @cached_property
    def _last_sync(self) -> Task | None:
        return readings_of(self._product).order_by("pk").last()

    def _store(self, folder: str) -> None:
        """Not while an import is at work or the settings await one, since its pages are not new on the site."""
        product, scope = self._product, Scope(self._product)
        wanted = (url for url in self._unknown if target_of(url).startswith(folder) and scope.patterns.allows(url))
        urls = [url for url in wanted if url.startswith(tuple(scope.roots.values()))]
        if not urls or not (sync := self._last_sync) or product.tasks.live().filter(kind=Task.Kind.IMPORT).exists():
            return
        if is_edited_since(product, sync.finished_at or sync.created_at):
            return
        absent_at = max(sync.created_at, self._run.created_at - _HOUR)
        if all(map(held_test(product), urls)):
            return
        for some in batched(without_floods(product, self._fetcher, urls, SOURCE, is_whole=False), BATCH):
            with exclusive():
                Batch(product, [self._unknown[url] for url in some], by_hand=False, kept=True).save(absent_at=absent_at)


def check_new_pages(run: Run) -> None:
    """Warn of a new page that is listed and noindex, unlike its group. Call this once the run's pages are in groups.

    A run day's review of links has the same finding for any listed page, and a spot check has no such review.
    """
    product, seen = run.product, Page.objects.current().filter(pk__in=run.results.values("page"))
    resolve(Finding.objects.filter(page__in=seen.filter(verdict="indexable"), code=_LISTED_NOINDEX))
    new = seen.filter(absent_at__isnull=False, listed_in__gt=0, verdict="noindex", added_at__gte=run.created_at - _DAY)
    for page in new.filter(findings__code="noindex", findings__resolved_at=None):
        others = product.pages.current().filter(verdict__in=("indexable", "noindex"), added_at__lt=page.added_at)
        others = others.filter(group=page.group_id) if page.group_id else others
        if others.filter(verdict="indexable").count() > others.count() * GROUP_SHARE:
            with exclusive():
                findings = FindingBatch(page.findings.filter(code=_LISTED_NOINDEX))
                problem = Problem(_LISTED_NOINDEX, "", {})
                findings.reconcile(Subject.page(page), [problem], (), timezone.now(), first=True)
                findings.save()
