"""Which targets a product asks for, and what is known of each."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.conf import settings

from knugi.audit.spelling import site_of
from knugi.audit.targets import IS_PAGE, LOCAL, TargetAnswer, fault_of, is_local
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import FILES, LINK
from knugi.links.graph import LinkGraph, PageNode, Target
from knugi.models import Finding, Product
from knugi.models.links import LinkTarget

# A page with one of these has a finding that says why it is no longer a good target.
_TOLD_ALREADY = ("became_redirect", "became_noindex")


class Known(NamedTuple):
    """The fields of a `LinkTarget`."""

    answer: TargetAnswer | None = None
    checked_at: datetime | None = None
    good_at: datetime | None = None
    allowed_at: datetime | None = None
    failing_since: datetime | None = None


NOTHING_KNOWN = Known()


class Targets:
    def __init__(self, graph: LinkGraph) -> None:
        self.graph = graph
        product = graph.product
        self.own_sites = {site_of(url) for url in (*graph.pages, product.address) if url}
        self._sites = self.own_sites.union(product.link_hosts)
        self._local: dict[str, bool] = {}
        self._stored: dict[str, Known] = {}
        self._ids: dict[str, int] = {}
        rows = LinkTarget.objects.filter(product=product)
        if not graph.is_whole:
            rows = rows.filter(url__in={target.url for target in graph.targets if target.kind != LINK})
        for pk, url, answer, *times in rows.values_list("pk", "url", *Known._fields).iterator():
            self._ids[url], self._stored[url] = pk, Known(answer and TargetAnswer(*answer), *times)
        lasting = product.findings.lasting().exclude(page=None)
        told = lasting.filter(code__in=_TOLD_ALREADY) | lasting.filter(
            state=Finding.State.OPEN, severity=Finding.Severity.ERROR, code__in=("http_error", "noindex")
        )
        self.explained = set(told.values_list("page", flat=True))
        self.asked = {target for target in graph.targets if self._is_asked(target)}

    def is_outside(self, target: Target) -> bool:
        return site_of(target.url) not in self._sites and not self._is_local(target.url)

    def known(self, target: Target) -> Known:
        if page := self.graph.pages.get(target.url):
            return Known(self._answer_of(page, target.kind))
        if target in self.asked:
            return self._stored.get(target.url, NOTHING_KNOWN)
        # A manual may well link to its reader's own machine.
        return Known(TargetAnswer(LOCAL)) if target.kind in FILES and self._is_local(target.url) else NOTHING_KNOWN

    def forget_unused(self) -> None:
        unused = self._ids.keys() - {target.url for target in self.asked}
        for ids in batched(self._ids[url] for url in unused):
            with exclusive():
                LinkTarget.objects.filter(pk__in=ids, queued=None).delete()

    def _is_asked(self, target: Target) -> bool:
        mode = self.graph.product.check_links
        if mode == Product.CheckLinks.NONE or target.url in self.graph.pages or self._is_local(target.url):
            return False
        # Sites put nofollow on those of their own links that do something, such as filling a cart.
        return mode == Product.CheckLinks.ALL if self.is_outside(target) else target.followed

    def _is_local(self, url: str) -> bool:
        if (site := site_of(url)) not in self._local:
            self._local[site] = site not in self._sites and is_local(url, settings.KNUGI_ALLOW_NETWORKS)
        return self._local[site]

    def _answer_of(self, page: PageNode, kind: str) -> TargetAnswer | None:
        if page.id in self.explained or not page.status:
            return None
        if page.verdict == "http_error":
            return TargetAnswer(fault_of(page.status), page.status) if page.status in (404, 410) else None
        if not page.is_seen:
            return None
        return TargetAnswer(
            IS_PAGE if kind in FILES and page.is_html else "",
            page.status,
            redirects=page.verdict == "redirect",
            noindex=page.verdict == "noindex",
        )


def target_ids(product_id: int, urls: Iterable[str]) -> dict[str, int]:
    """New addresses get a row. Call this inside `exclusive()`."""
    ids: dict[str, int] = {}
    for batch in batched(urls):
        rows = [LinkTarget(product_id=product_id, url=url) for url in batch]
        LinkTarget.objects.bulk_create(rows, ignore_conflicts=True)
        ids |= LinkTarget.objects.filter(product=product_id, url__in=batch).values_list("url", "pk")
    return ids
