"""Which pages have a link to them, and how many clicks each is from the front page."""

import re
from collections import Counter
from operator import countOf

from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import LINK
from knugi.links.graph import Block, PageNode, Target
from knugi.links.targets import Targets
from knugi.models import Page
from knugi.models.links import PagePosition
from knugi.net.urls import is_front_page

_FRONT_OF_ADDRESS = re.compile(r"^https?://(www\.)?")
_END_OF_PATH = re.compile(r"/*(?:/index\.(?:html?|php))?(?=\?|$)")


class Positions:
    def __init__(self, targets: Targets) -> None:
        self._graph = graph = targets.graph
        self._leads_to = _destinations(targets)
        self.front = [
            page
            for page in graph.pages.values()
            if "/" not in _loosely(page.url) or page.url == graph.product.address
            if page.blocks is not None and is_front_page(page.url, graph.product.address)
        ]
        self.clicks = self._count_clicks()
        self.linked = self._find_linked()

    def _count_clicks(self) -> dict[PageNode, int]:
        clicks = dict.fromkeys(self.front, 0)
        walked: set[Block] = set()
        level, depth = self.front, 0
        while level:
            self._graph.keep_alive()
            blocks = {block for page in level for block in page.blocks or ()} - walked
            walked |= blocks
            reached = {self._leads_to.get(target) for block in blocks for target in block.targets}
            level, depth = [page for page in reached if page and page not in clicks], depth + 1
            clicks.update(dict.fromkeys(level, depth))
        return clicks

    def _find_linked(self) -> set[PageNode]:
        """A page's links to itself do not count."""
        uses: Counter[PageNode] = Counter()
        for target, page in self._leads_to.items():
            uses[page] += target.uses
        return {
            page
            for page, count in uses.items()
            if self.clicks.get(page) or count > countOf(map(self._leads_to.get, page.targets()), page)
        }

    def once_linked(self) -> set[int]:
        """The ids of the pages that had a link at an earlier review."""
        stored = PagePosition.objects.filter(page__product=self._graph.product, was_linked=True)
        return set(stored.values_list("pk", flat=True))

    def save(self) -> None:
        rows = PagePosition.objects.filter(page__product=self._graph.product).values_list("pk", "clicks", "was_linked")
        stored = {pk: (clicks, was_linked) for pk, clicks, was_linked in rows}
        changed = {}
        for page in self._graph.pages.values():
            before = stored.get(page.id, (None, False))
            if (now := (self.clicks.get(page), before[1] or page in self.linked)) != before:
                changed[page.id] = now
        for ids in batched(changed, 2000):
            self._graph.keep_alive()
            with exclusive():
                kept = Page.objects.filter(pk__in=ids).values_list("pk", flat=True)
                PagePosition.objects.bulk_create(
                    [PagePosition(page_id=pk, clicks=changed[pk][0], was_linked=changed[pk][1]) for pk in kept],
                    update_conflicts=True,
                    unique_fields=["page"],
                    update_fields=["clicks", "was_linked"],
                )

    def leads_to_a_page(self, target: Target) -> bool:
        return target in self._leads_to


def _destinations(targets: Targets) -> dict[Target, PageNode]:
    """The page that each link reaches: also by a redirect, by another spelling, or with a query added."""
    pages = targets.graph.pages
    redirecting = targets.graph.product.pages.current().filter(verdict="redirect")
    redirects = dict(redirecting.values_list("url", "memory__redirect"))
    alike = {_loosely(url): page for url, page in pages.items() if url not in redirects}
    destinations = {}
    for target in targets.graph.targets:
        if target.kind != LINK:
            continue
        page = None if target.url in redirects else pages.get(target.url)
        if not page and not targets.is_outside(target):
            answer = targets.known(target).answer
            url = redirects.get(target.url) or (answer and answer.leads_to) or target.url
            if not (answer and answer.fault):
                loose = _loosely(url)
                page = pages.get(url) or alike.get(loose) or alike.get(loose.partition("?")[0]) or pages.get(target.url)
        if page:
            destinations[target] = page
    return destinations


def _loosely(url: str) -> str:
    """Without its scheme, a `www.`, and a final slash or index file."""
    return _END_OF_PATH.sub("", _FRONT_OF_ADDRESS.sub("", url), count=1)
