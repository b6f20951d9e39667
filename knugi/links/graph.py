"""A site's links, read from the database in parts of a bounded size.

Within a part a shared block is read once, and each target is one object however many pages use it.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from knugi.audit.codes import CODES, About, Explains, codes_where
from knugi.audit.targets import TargetAnswer
from knugi.db.bulk import batched
from knugi.extract.link_list import KINDS, digests_in, targets_in, without_texts
from knugi.links.lookup import stored_blocks
from knugi.models import Finding, Page
from knugi.net.url_variants import any_variant

# The bounds of a part. A block has about 16 links.
PART_PAGES = 500
PART_BLOCKS = 2000

UNSEEN = ("http_error", "unreachable", "wrong_page", "unknown", "blocked")
_MOVED_OR_GONE = (301, 308, 404, 410)
_UNFIT = codes_where(lambda code: code.explains is Explains.UNFIT_TARGET)


class Known(NamedTuple):
    """The fields of a `LinkTarget`."""

    answer: TargetAnswer | None = None
    checked_at: datetime | None = None
    good_at: datetime | None = None
    allowed_at: datetime | None = None
    failing_since: datetime | None = None


NOTHING_KNOWN = Known()


@dataclass(slots=True, eq=False)
class Target:
    kind: str
    url: str
    uses: int = 0  # a page that names it with two texts counts twice
    followed: bool = False  # some use is without nofollow
    group: int | None = None  # of one page that uses it
    # `Site` fills in the rest.
    page: int | None = None  # the product's page at this address
    site: str = ""  # of one that is no page, as `site_of` names it
    is_outside: bool = False
    is_asked: bool = False  # the product's setting has Knugi request it
    known: Known = NOTHING_KNOWN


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
    # The id of its `PageLinks` row, and that row's fields. None until its links are read.
    links: int | None
    digests: bytes
    gained: bytes
    has_moved: bool = False  # it has begun to redirect to another page, so its links are those of the past
    is_explained: bool = False  # a finding of its own says why it is no good target

    @property
    def is_seen(self) -> bool:
        """Its last crawl showed its links, on a page that search engines may read."""
        return not self.has_moved and self.verdict not in UNSEEN

    @property
    def is_gone(self) -> bool:
        return not self.is_seen and self.status in _MOVED_OR_GONE

    def was_read_since(self, moment: datetime | None) -> bool:
        return self.is_seen and (moment is None or self.checked_at >= moment)


@dataclass(slots=True, eq=False)
class Block:
    """The stored blocks that differ at most in the texts of their links."""

    targets: list[Target]
    pages: list[PageNode]


class Part:
    """The links of some of a product's pages, or `only` those to some addresses."""

    def __init__(self, product_id: int, pages: list[PageNode], only: Container[str] | None = None) -> None:
        self.pages = pages
        users = defaultdict(list)
        for page in pages:
            for digest in digests_in(page.digests):
                users[digest].append(page)
        by_lines: defaultdict[bytes, Block] = defaultdict(lambda: Block([], []))
        self._by_digest: dict[int, Block] = {}
        for digest, data in stored_blocks(product_id, users):
            block = self._by_digest[digest] = by_lines[without_texts(data)]
            block.pages += users[digest]
        found: dict[str, dict[str, Target]] = {kind: {} for kind in KINDS}
        for lines, block in by_lines.items():
            _fill(block, lines, found, only)
        self.blocks = list(by_lines.values())
        self.targets = [target for of_kind in found.values() for target in of_kind.values()]

    def blocks_of(self, page: PageNode) -> Iterator[Block]:
        return filter(None, map(self._by_digest.get, digests_in(page.digests)))

    def users(self, targets: Collection[Target]) -> Iterator[tuple[Target, set[PageNode]]]:
        """Each with the pages that point at it."""
        wanted, blocks = set(targets), defaultdict(list)
        for block in self.blocks if wanted else ():
            for target in wanted.intersection(block.targets):
                blocks[target].append(block.pages)
        return ((target, set(chain.from_iterable(pages))) for target, pages in blocks.items())


def _fill(block: Block, lines: bytes, found: dict[str, dict[str, Target]], only: Container[str] | None) -> None:
    uses, group = len(block.pages), block.pages[0].group
    for kind, url, nofollow in targets_in(lines):
        if only is None or url in only or ("?" in url and any_variant(url) in only):
            if not (target := found[kind].get(url)):
                target = found[kind][url] = Target(kind, url, 0, False, group)
            target.uses += uses
            if not nofollow:
                target.followed = True
            block.targets.append(target)


def read_parts(product_id: int, page_ids: Iterable[int], only: Container[str] | None = None) -> Iterator[Part]:
    """Of those of the pages whose links have been read. No query is open between two parts."""
    for ids in batched(page_ids, PART_PAGES):
        pages: list[PageNode] = []
        blocks: set[int] = set()
        for page in read_pages(ids):
            if page.links and page.checked_at:
                pages.append(page)
                blocks.update(digests_in(page.digests))
            if len(blocks) >= PART_BLOCKS:
                yield Part(product_id, pages, only)
                pages, blocks = [], set()
        if pages:
            yield Part(product_id, pages, only)


def read_pages(page_ids: Iterable[int]) -> Iterator[PageNode]:
    """Those that are current, in the order of their ids here."""
    columns = ["pk", "url", "group", "checked_at", "status", "verdict", "text__layout"]
    columns += ["links", "links__blocks", "links__gained"]
    for ids in batched(page_ids, PART_PAGES):
        rows = Page.objects.current().filter(pk__in=ids)
        pages = {}
        for *state, layout, links, digests, gained in rows.values_list(*columns):
            row: list[Any] = [*state, layout is not None, links, bytes(digests or b""), bytes(gained or b"")]
            pages[state[0]] = PageNode(*row)
        _explain({pk: page for pk, page in pages.items() if page.verdict in ("redirect", "noindex")})
        yield from (pages[pk] for pk in ids if pk in pages)


def _explain(pages: dict[int, PageNode]) -> None:
    """Accepting such a finding, or lowering its severity, must not bring a new one for the links to its page."""
    findings = Finding.objects.lasting().filter(page__in=pages) if pages else Finding.objects.none()
    for finding in findings.filter(code__in=_UNFIT):
        page, code = pages[finding.page_id or 0], CODES[finding.code]
        page.has_moved |= code.about is About.REDIRECT and not code.is_harmless(finding.values)
        # A mere notice tells nobody.
        page.is_explained |= code.severity != "notice" or finding.widespread or finding.severity == "error"
