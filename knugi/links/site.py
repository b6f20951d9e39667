"""A product's side of its links: which targets are its pages, which it asks for, and what is known of each."""

from array import array
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from functools import cached_property

from django.conf import settings
from django.db.models import Count

from knugi.audit.spelling import site_of
from knugi.audit.targets import IS_PAGE, LOCAL, TargetAnswer, is_local
from knugi.db.bulk import batched
from knugi.extract.link_list import FILES, LINK
from knugi.links.graph import UNSEEN, Known, PageNode, Part, Target, read_pages, read_parts
from knugi.links.index import pages_that_may_point_at
from knugi.links.lookup import page_ids
from knugi.models import Product
from knugi.models.links import LinkSummary, LinkTarget
from knugi.net.urls import origin_of


class UrlIndex:
    """Ids by address, in a hash table of 32 bytes for each. A dictionary of the same would take six times as much."""

    def __init__(self, rows: Iterable[tuple[int, str]]) -> None:
        self.ids, self._hashes = array("q"), array("q")
        for pk, url in rows:
            self.ids.append(pk)
            self._hashes.append(hash(url))
        # Places in those two, counted from 1. Where a slot is taken, the one before it is tried.
        self._slots = slots = array("i", [0]) * (4 * len(self.ids) + 1)
        for place, key in enumerate(self._hashes, 1):
            slot = key % len(slots)
            while slots[slot]:
                slot -= 1
            slots[slot] = place

    def get(self, url: str) -> int | None:
        slots, key = self._slots, hash(url)
        slot = key % len(slots)
        while place := slots[slot]:
            if self._hashes[place - 1] == key:
                return self.ids[place - 1]
            slot -= 1
        return None


class Site:
    """Asks the database about the targets of each part. `keep_alive` is called between parts."""

    def __init__(self, product: Product, keep_alive: Callable[[], None] = lambda: None) -> None:
        self.product = product
        self.keep_alive = keep_alive
        self.summary = LinkSummary.objects.filter(product=product).first() or LinkSummary(product=product)
        self._set_origins(self.summary.origins or ())
        self._asks_own = product.check_links != Product.CheckLinks.NONE
        self._asks_outside = product.check_links == Product.CheckLinks.ALL
        self._local: dict[str, bool] = {}
        self._pages: UrlIndex | None = None
        self._checked: UrlIndex | None = None

    def read_list(self) -> array:
        """The ids of all current pages, by address, which keeps those that share blocks together.

        Call it before reading much of the site: from then on, addresses are looked up in memory.
        """
        origins = set()

        def pages() -> Iterator[tuple[int, str]]:
            for pk, url in self.product.pages.current().order_by("url").values_list("pk", "url").iterator():
                origins.add(origin_of(url))
                yield pk, url

        self._pages = UrlIndex(pages())
        self._set_origins(origins)
        self._checked = UrlIndex(self.product.link_targets.values_list("pk", "url").iterator())
        return self._pages.ids

    @property
    def has_read_list(self) -> bool:
        return self._pages is not None

    def _set_origins(self, origins: Iterable[str]) -> None:
        self.origins = set(origins)
        self.own_sites = {site_of(url) for url in (*self.origins, self.product.address) if url}

    def parts(self, ids: Iterable[int], only: Container[str] | None = None) -> Iterator[Part]:
        """The links of these pages, or `only` those to some addresses."""
        if self.summary.origins is None and not self._pages:
            self.read_list()
        for part in read_parts(self.product.pk, ids, only):
            self.keep_alive()
            if new := {origin_of(page.url) for page in part.pages} - self.origins:
                self._set_origins(self.origins | new)
            self.look_up(part.targets, part.pages)
            yield part

    def parts_pointing_at(self, urls: Collection[str]) -> Iterator[Part]:
        """The whole site's links to these addresses."""
        return self.parts(pages_that_may_point_at(self.product.pk, urls, self.keep_alive), only=urls)

    def page_ids(self, urls: Collection[str]) -> dict[str, int]:
        """Of those that are current pages."""
        if not self._pages:
            return page_ids(self.product.pk, urls, current=True)
        return {url: pk for url in urls if (pk := self._pages.get(url))}

    @cached_property
    def seen(self) -> dict[int | None, int]:
        """By group, the number of pages whose last crawl showed their links."""
        pages = self.product.pages.current().exclude(checked_at=None).exclude(verdict__in=UNSEEN)
        return dict(pages.values_list("group").annotate(Count("pk")))

    def _place(self, target: Target) -> None:
        """For a target that is no page."""
        target.site = site = site_of(target.url)
        if site in self.own_sites or site in self.product.link_hosts:
            # Sites put nofollow on those of their own links that do something, such as filling a cart.
            target.is_asked = self._asks_own and target.followed
        elif not self._is_local(site, target.url):
            target.is_outside, target.is_asked = True, self._asks_outside
        elif target.kind in FILES:  # a manual may well link to its reader's own machine
            target.known = Known(TargetAnswer(LOCAL))

    def _is_local(self, site: str, url: str) -> bool:
        if site not in self._local:
            self._local[site] = is_local(url, settings.KNUGI_ALLOW_NETWORKS)
        return self._local[site]

    def look_up(self, targets: list[Target], at_hand: Iterable[PageNode] = ()) -> None:
        """Fill in what the product makes of each. The pages `at_hand` need not be read again."""
        page_at = self._pages.get if self._pages else self.page_ids({target.url for target in targets}).get
        for target in targets:
            target.page = page_at(target.url)
            if not target.page:
                self._place(target)
        asked = [target for target in targets if target.is_asked]
        if self._checked:
            asked = [target for target in asked if self._checked.get(target.url)]
        stored = known_of(self.product.pk, {target.url for target in asked})
        for target in asked:
            target.known = stored.get(target.url, target.known)
        # Nothing can be wrong with a plain link to a page: if the page fails, it has a finding of its own.
        named = [(target, target.page) for target in targets if target.page and target.kind != LINK]
        pages = {page.id: page for page in at_hand}
        pages |= {page.id: page for page in read_pages({pk for _, pk in named} - pages.keys())}
        for target, pk in named:
            if pk in pages:
                target.known = Known(answer_of_page(pages[pk], target.kind))


def answer_of_page(page: PageNode, kind: str) -> TargetAnswer | None:
    if not (page.status and page.is_seen):
        return None
    if kind in FILES and page.is_html:
        return TargetAnswer(IS_PAGE, page.status)
    if page.is_explained:
        return None
    return TargetAnswer("", page.status, redirects=page.verdict == "redirect", noindex=page.verdict == "noindex")


def known_of(product_id: int, urls: Iterable[str]) -> dict[str, Known]:
    """Of those that have been chosen for a check."""
    return {
        url: Known(answer and TargetAnswer(*answer), *times)
        for some in batched(urls)
        for url, answer, *times in LinkTarget.objects.filter(product=product_id, url__in=some).values_list(
            "url", *Known._fields
        )
    }
