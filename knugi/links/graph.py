"""A site's links in memory. A shared block is read once, and each target is one object however many pages use it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any

from django.db.models import Max, QuerySet

from knugi.extract.link_list import KINDS, digests_in, targets_in
from knugi.models import Page, Product
from knugi.models.links import LinkBlock, PageLinks

_BATCH = 5000
_UNSEEN = ("http_error", "unreachable", "wrong_page", "unknown", "blocked")
_MOVED_OR_GONE = (301, 308, 404, 410)


@dataclass(slots=True, eq=False)
class Target:
    kind: str
    url: str
    uses: int = 0  # a page that names it with two texts counts twice
    followed: bool = False  # some use is without nofollow
    group: int | None = None  # of one page that uses it


@dataclass(slots=True, eq=False)
class Block:
    targets: tuple[Target, ...]
    pages: list["PageNode"]


@dataclass(slots=True, eq=False)
class PageNode:
    """A page of the product."""

    id: int
    url: str
    group: int | None
    checked_at: Any  # None until it is crawled
    status: int | None
    verdict: str
    is_html: bool
    blocks: tuple[Block, ...] | None = None  # None until its links are read
    gained: bytes = b""
    has_moved: bool = False  # it has begun to redirect to another page, so its links are those of the past

    @property
    def is_seen(self) -> bool:
        """Its last crawl showed its links, on a page that search engines may read."""
        return not self.has_moved and self.verdict not in _UNSEEN

    @property
    def is_gone(self) -> bool:
        return not self.is_seen and self.status in _MOVED_OR_GONE

    def was_read_since(self, moment: datetime | None) -> bool:
        return self.is_seen and (moment is None or self.checked_at >= moment)

    def targets(self) -> Iterator[Target]:
        return chain.from_iterable(block.targets for block in self.blocks or ())


class LinkGraph:
    """Of all the product's current pages, or `only` of a few. `keep_alive` is called often, since it may take long."""

    def __init__(
        self, product: Product, keep_alive: Callable[[], None] = lambda: None, only: QuerySet[Page] | None = None
    ) -> None:
        self.product = product
        self.keep_alive = keep_alive
        self.is_whole = only is None
        self.pages: dict[str, PageNode] = {}
        self.targets: list[Target] = []
        self.last_row = 0
        self.unused_blocks: list[int] = []
        self._blocks: dict[int, Block] = {}
        self._read_pages(only)
        self._read_blocks()

    def users(self, targets: Collection[Target]) -> Iterator[tuple[Target, set[PageNode]]]:
        """Each with the pages that point at it."""
        wanted, blocks = set(targets), defaultdict(list)
        for block in self._blocks.values() if wanted else ():
            for target in wanted.intersection(block.targets):
                blocks[target].append(block.pages)
        for target, pages in blocks.items():
            self.keep_alive()
            yield target, set(chain.from_iterable(pages))

    def _read_pages(self, only: QuerySet[Page] | None) -> None:
        pages, links = self.product.pages.current(), PageLinks.objects.filter(product=self.product)
        if only is not None:
            pages, links = pages.filter(pk__in=only), links.filter(page__in=only)
        columns = ("pk", "url", "group", "checked_at", "status", "verdict", "text__layout")
        nodes = {
            pk: PageNode(pk, url, group, checked_at, status, verdict, is_html=layout is not None)
            for pk, url, group, checked_at, status, verdict, layout in self._rows(pages, *columns)
        }
        self.pages = {node.url: node for node in nodes.values()}
        moves = self.product.findings.lasting().filter(code="became_redirect").exclude(values__towards="")
        for pk in nodes.keys() & set(moves.values_list("page", flat=True)):
            nodes[pk].has_moved = True
        self.last_row = links.aggregate(last=Max("pk", default=0))["last"]
        for page, digests, gained in self._rows(links, "page", "blocks", "gained"):
            # The blocks of a retired page are kept too, in case it comes back.
            blocks = tuple(map(self._block, digests_in(bytes(digests))))
            if (node := nodes.get(page)) and node.checked_at:
                node.blocks, node.gained = blocks, bytes(gained)
                for block in blocks:
                    block.pages.append(node)

    def _block(self, digest: int) -> Block:
        return self._blocks.get(digest) or self._blocks.setdefault(digest, Block((), []))

    def _read_blocks(self) -> None:
        stored = LinkBlock.objects.filter(product=self.product)
        if not self.is_whole:
            stored = stored.filter(digest__in=self._blocks)
        known: dict[str, dict[str, Target]] = {kind: {} for kind in KINDS}
        kinds = {kind: kind for kind in KINDS}  # so that a million targets share six strings
        for _, digest, data in self._rows(stored, "pk", "digest", "data"):
            if not (block := self._blocks.get(digest)):
                self.unused_blocks.append(digest)
            elif uses := len(block.pages):
                targets = []
                for kind, url, nofollow in targets_in(data):
                    if not (target := known[kind].get(url)):
                        target = known[kind][url] = Target(kinds[kind], url, group=block.pages[0].group)
                    target.uses += uses
                    if not nofollow:
                        target.followed = True
                    targets.append(target)
                block.targets = tuple(targets)
        self.targets = [target for of_kind in known.values() for target in of_kind.values()]

    def _rows(self, rows: QuerySet[Any], key: str, *columns: str) -> Iterator[Any]:
        """In batches by `key`. No query is open between two, so `keep_alive` may write."""
        ids = sorted(rows.values_list(key, flat=True))
        for start in range(0, len(ids), _BATCH):
            self.keep_alive()
            batch = rows.model._default_manager.filter(**{f"{key}__in": ids[start : start + _BATCH]})
            yield from batch.order_by(key).values_list(key, *columns)
