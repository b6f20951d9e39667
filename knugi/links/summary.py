"""What a product's links screen shows without reading every link, and clearing away what no page uses."""

import re
from collections import Counter, defaultdict
from collections.abc import Container
from heapq import nlargest
from typing import Any
from zlib import crc32

from django.db.models import Min
from django.utils import timezone

from knugi.db.bulk import batched, in_batches
from knugi.db.locking import exclusive
from knugi.extract.link_list import FILES, LINK, digests_in
from knugi.links.graph import Known, Part, Target
from knugi.links.lookup import page_ids
from knugi.links.site import Site
from knugi.models.links import LinkBlock, LinkSummary, LinkTarget, PageLinks
from knugi.net.urls import names_a_file

MOST_HOSTS = 100
MOST_UNLISTED = 1000

_NUMBERED_PAGE = re.compile(r"[/_-]page[/_-]?\d+(?:[/.?]|$)|[?&](?:p|[^=&]*(?:page|pg|start|offset)[^=&]*)=\d", re.I)


class _Marks:
    """A set of numbers in 8 MB at most. Among a million, it takes one in 70 for marked that is not."""

    def __init__(self, pages: int) -> None:
        self._bits = bytearray(min(8, 1 + pages // 1000) << 20)
        self._size = 8 * len(self._bits)

    def __contains__(self, number: int) -> bool:
        return bool(self._bits[number % self._size >> 3] & 1 << number % 8)

    def add(self, number: int) -> bool:
        """True when it is new."""
        at, bit = number % self._size >> 3, 1 << number % 8
        old = self._bits[at]
        self._bits[at] = old | bit
        return not old & bit


class Tally:
    """Counts the targets of the parts that are added."""

    def __init__(self, site: Site, pages: int) -> None:
        self._site, self._pages = site, pages
        self._met, self._asked = _Marks(pages), _Marks(pages)
        self._targets = self._checked = 0
        self._hosts: defaultdict[str, Counter[bool]] = defaultdict(Counter)
        self._unlisted: dict[str, int] = {}
        self._hubs: dict[str, int] = {}

    def add(self, part: Part, leading_to_pages: Container[Target]) -> None:
        for target in part.targets:
            if target.page:
                continue
            if target.is_asked and self._asked.add(crc32(target.url.encode())):
                self._targets += 1
                self._checked += bool(target.known.checked_at)
            if target.site not in self._site.own_sites:
                if self._met.add(crc32(target.url.encode(), target.kind in FILES)):
                    self._hosts[target.site][target.kind in FILES] += 1
            elif target.kind == LINK and may_hold_links(target, leading_to_pages):
                self._hubs[target.url] = self._hubs.get(target.url, 0) + target.uses
                if target not in leading_to_pages and (
                    not target.known.checked_at or may_be_a_page(target.url, target.known)
                ):
                    self._unlisted[target.url] = self._unlisted.get(target.url, 0) + target.uses
        if len(self._hubs) > 20 * MOST_UNLISTED:
            self._hubs = {url: self._hubs[url] for url in self._first_hubs(5 * MOST_UNLISTED)}
            self._unlisted = self._first_unlisted()

    def _first_hubs(self, most: int) -> list[str]:
        return sorted(_most_used_first(self._hubs), key=is_numbered_page, reverse=True)[:most]

    def _first_unlisted(self) -> dict[str, int]:
        return {url: self._unlisted[url] for url in _most_used_first(self._unlisted)[: 5 * MOST_UNLISTED]}

    def write(self, summary: LinkSummary, *, whole: bool) -> None:
        """The tally of a few pages only adds what they are the first to show."""
        hosts = {site: (count[True], count[False]) for site, count in self._hosts.items()}
        unlisted = self._first_unlisted()
        if whole:
            summary.targets, summary.checked = self._targets, self._checked
            summary.hubs = self._first_hubs(MOST_UNLISTED)
        else:
            known = set(summary.hubs)
            new = [url for url in self._first_hubs(MOST_UNLISTED) if url not in known]
            summary.hubs = new[: 2 * MOST_UNLISTED - len(known)] + summary.hubs
            hosts |= {site: (files, links) for site, files, links in summary.hosts}
            unlisted |= dict(summary.unlisted)
        retired = page_ids(summary.product_id, unlisted)
        summary.hosts = nlargest(MOST_HOSTS, ((site, *counts) for site, counts in hosts.items()), lambda row: row[1:])
        summary.unlisted = nlargest(
            MOST_UNLISTED, (row for row in unlisted.items() if row[0] not in retired), lambda row: row[1]
        )

    def forget_targets(self) -> None:
        """Of a whole site, delete what is known of the targets that are no longer asked for."""
        for rows in in_batches(self._site.product.link_targets.all(), ["url"], self._site.keep_alive):
            if unused := [pk for pk, url in rows if crc32(url.encode()) not in self._asked]:
                with exclusive():
                    LinkTarget.objects.filter(pk__in=unused, queued=None).delete()

    def forget_drops(self) -> None:
        """That pages have dropped a target need not be kept once all of them have been crawled since."""
        product = self._site.product
        if self._site.summary.dropped:
            oldest = product.pages.current().aggregate(oldest=Min("checked_at", default=timezone.now()))["oldest"]
            with exclusive():
                for summary in LinkSummary.objects.filter(product=product):
                    summary.dropped = {url: at for url, at in summary.dropped.items() if at >= oldest.timestamp()}
                    summary.save(update_fields=["dropped"])

    def forget_blocks(self) -> None:
        """Delete the blocks that no page has. Those of a retired page are kept, in case it comes back."""
        site, used, last_row = self._site, _Marks(self._pages), 0
        links, blocks = PageLinks.objects.filter(product=site.product), LinkBlock.objects.filter(product=site.product)

        def mark(rows: list[Any]) -> int:
            for digest in {digest for _, digests in rows for digest in digests_in(bytes(digests))}:
                used.add(digest)
            return rows[-1][0] if rows else last_row

        for rows in in_batches(links, ["blocks"], site.keep_alive):
            last_row = mark(rows)
        unused = [digest for digest in blocks.values_list("digest", flat=True).iterator() if digest not in used]
        for digests in batched(unused):
            site.keep_alive()
            with exclusive():
                last_row = mark(list(links.filter(pk__gt=last_row).order_by("pk").values_list("pk", "blocks")))
                blocks.filter(digest__in=[digest for digest in digests if digest not in used]).delete()


def _most_used_first(uses: dict[str, int]) -> list[str]:
    return sorted(uses, key=uses.__getitem__, reverse=True)


def may_hold_links(target: Target, leading_to_pages: Container[Target]) -> bool:
    """Whether a target on the product's own site may be, or redirect to, a page that is not in the list."""
    if target.page or target.kind != LINK or not target.followed:
        return False
    if target in leading_to_pages and not is_numbered_page(target.url):
        return False
    if answer := target.known.answer:
        return answer.html and not answer.fault
    return not names_a_file(target.url)


def is_numbered_page(url: str) -> bool:
    """Whether it looks like a further page of a listing, as /blog/page/2/ and /blog/?paged=2 do."""
    return ("=" in url or "page" in url.lower()) and bool(_NUMBERED_PAGE.search(url))


def may_be_a_page(url: str, known: Known) -> bool:
    """Whether it may be added to the list."""
    if known.checked_at:
        return bool(known.answer and known.answer.html and not (known.answer.fault or known.answer.leads_to))
    return not names_a_file(url)
