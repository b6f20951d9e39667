"""Looking through the links that crawls have stored. A block of links that many pages share is unpacked once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator

from django.db.models import QuerySet

from knugi.db.bulk import batched
from knugi.discovery import thresholds
from knugi.discovery.addresses import is_calendar_link, is_dated
from knugi.discovery.intake import Intake
from knugi.discovery.scope import Scope
from knugi.extract.link_list import LINK, digests_in, links_in
from knugi.links.index import pages_that_may_point_at
from knugi.links.lookup import stored_blocks
from knugi.models import Page
from knugi.models.discovery import Reason
from knugi.models.links import PageLinks
from knugi.net.url_variants import variants

_BLOCKS_AT_ONCE = 200


class LinkGraph:
    """Of the pages that it has read, their links to some `wanted` addresses. Left-out ones lead on by themselves."""

    def __init__(self, scope: Scope, wanted: Collection[str], keep_alive: Callable[[], None]) -> None:
        self._scope, self._keep_alive = scope, keep_alive
        self.left_out: dict[str, list[str]] = dict(scope.product.left_out.values_list("url", "links")) if wanted else {}
        self._wanted = {url: url for url in (*wanted, *self.left_out)}
        self._blocks: dict[int, list[str]] = {}
        self._pages: dict[str, bytes] = {}

    def read(self, pages: QuerySet[Page], intake: Intake | None = None) -> None:
        """The `intake` is offered all that they link to, first from the pages whose links count for most."""
        rows = sorted(pages.filter(retired=False).values_list("pk", "url", "likeness"))
        alike = self._count_alike({likeness for _, _, likeness in rows if likeness is not None} if intake else ())
        stages: dict[str, list[int]] = {"": [], Reason.CALENDAR: [], Reason.ENDLESS: []}
        for pk, url, likeness in rows:
            dated = is_dated(url)
            is_endless = alike[likeness] >= (thresholds.ALIKE_DATES if dated else thresholds.ALIKE_PAGES)
            stages[Reason.ENDLESS if is_endless else Reason.CALENDAR if dated else ""].append(pk)
        for stage, ids in stages.items():
            for some in batched(ids):
                links = PageLinks.objects.filter(page__in=some).order_by("page").values_list("page__url", "blocks")
                read = {url: bytes(blocks) for url, blocks in links}
                self._pages |= read if self._wanted else {}
                new = dict.fromkeys(
                    one for each in read.values() for one in digests_in(each) if one not in self._blocks
                )
                for digests in batched(new, _BLOCKS_AT_ONCE):
                    self._unpack(digests, stage, intake)

    def _count_alike(self, likenesses: Iterable[int]) -> Counter[int | None]:
        pages = self._scope.product.pages.current().filter(likeness__isnull=False).values_list("likeness", flat=True)
        return Counter(each for some in batched(likenesses) for each in pages.filter(likeness__in=some))

    def _unpack(self, digests: list[int], stage: str, intake: Intake | None) -> None:
        self._keep_alive()
        offered: dict[str, str] = {}
        stored = dict(stored_blocks(self._scope.product.pk, digests))
        for digest in filter(stored.__contains__, digests):
            targets = self._blocks[digest] = []
            for link in links_in(bytes(stored[digest])):
                if link.kind != LINK or not (url := self._scope.own(link.url)):
                    continue
                if url in self._wanted:
                    targets.append(self._wanted[url])
                # Sites put nofollow on those of their own links that do something, such as filling a cart.
                if intake and not link.nofollow and offered.get(url) != "":
                    is_step = is_calendar_link(link, on_dated_page=stage == Reason.CALENDAR)
                    offered[url] = stage if stage == Reason.ENDLESS else Reason.CALENDAR if is_step else ""
        if intake:
            intake.offer(offered)

    def links_of(self, url: str) -> Iterator[str]:
        for digest in digests_in(self._pages.get(url, b"")):
            yield from self._blocks.get(digest, ())
        yield from self.left_out.get(url, ())

    def pages_that_may_lead_to(self, urls: Collection[str]) -> Iterator[int]:
        """The ids of the pages to `read` for the links to these addresses, also by way of left-out ones."""
        sources = defaultdict(list)
        for source, links in self.left_out.items():
            for url in links:
                sources[url].append(source)
        leading = list(urls)
        for url in leading:  # it grows meanwhile
            leading += sources.pop(url, ())
        addresses = set().union(*map(variants, {url.partition("?")[0] for url in leading}))
        return pages_that_may_point_at(self._scope.product.pk, addresses, self._keep_alive)

    def reached(self, starts: Iterable[str], through: Container[str] = ()) -> set[str]:
        """What these addresses link to, directly or by way of left-out ones and of those to go `through`."""
        found: set[str] = set()
        ahead = list(starts)
        while ahead:
            source = ahead.pop()
            for url in self.links_of(source):
                if url not in found and url != source:
                    found.add(url)
                    if url in through or url in self.left_out:
                        ahead.append(url)
        return found
