"""Keeping each page's latest links. An unchanged page writes nothing."""

import struct
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from knugi.audit import thresholds
from knugi.db.bulk import delete_rows, insert_values, insert_without_ids
from knugi.extract.link_list import FILES, Link, LinkList, digests_in, hashes_in, url_hash
from knugi.links.graph import PageNode, Target
from knugi.links.lookup import read_links
from knugi.models import Page
from knugi.models.links import LinkBlock, ListChange, PageLinks, PagePosition

_GAIN = struct.Struct("<4sI")


class NewLinks(NamedTuple):
    row: PageLinks
    blocks: dict[int, bytes]  # those that the page did not have
    is_new_view: bool  # they replace links that were read in another way, as with or without scripts


def stored_links(page_ids: Collection[int]) -> dict[int, PageLinks]:
    return {row.page_id: row for row in PageLinks.objects.filter(page__in=page_ids)}


def new_links(
    page: Page, links: LinkList, stored: PageLinks | None, at: datetime, *, comparable: bool
) -> NewLinks | None:
    """None when they are as stored. Unless the two readings are `comparable`, no link counts as gained or lost."""
    digests = links.digests()
    if stored and bytes(stored.blocks) == digests:
        return None
    row = PageLinks(product_id=page.product_id, page_id=page.pk, changed_at=at, blocks=digests, targets=links.targets)
    row.odd_files = links.odd_files
    if stored and comparable:
        targets = hashes_in(links.targets)
        new = targets - hashes_in(bytes(stored.targets))
        if links.odd_files not in (None, stored.odd_files):  # an address that it had may have become that of a file
            new |= _files(links.unpack()) - _files(read_links(page.product_id, [stored])[0])
        gained = {target: then for target, then in _GAIN.iter_unpack(bytes(stored.gained)) if _is_recent(then, at)}
        gained |= dict.fromkeys(new, int(at.timestamp()))
        row.gained = b"".join(_GAIN.pack(*gain) for gain in gained.items() if gain[0] in targets)
    had = set(digests_in(bytes(stored.blocks))) if stored else set()
    blocks = {digest: data for digest, data in links.blocks.items() if digest not in had}
    return NewLinks(row, blocks, is_new_view=bool(stored) and not comparable)


def _files(links: Iterable[Link]) -> set[bytes]:
    return {url_hash(link.url) for link in links if link.kind in FILES}


def gained_at(gained: bytes, url: str, read_at: datetime) -> int | None:
    """The timestamp at which a page gained a target, if that was not long before the page was last read."""
    target = url_hash(url)
    gains = _GAIN.iter_unpack(gained) if target in gained else ()
    return next((then for each, then in gains if each == target and _is_recent(then, read_at)), None)


def latest_gains(pages: Iterable[PageNode], targets: Iterable[Target]) -> Iterator[tuple[Target, int]]:
    """Those of the targets that one of the pages has gained, each with the timestamp at which the last one did."""
    latest: dict[bytes, int] = {}
    for page in pages:
        for target, then in _GAIN.iter_unpack(page.gained):
            latest[target] = max(then, latest.get(target, 0))
    return ((each, then) for each in (targets if latest else ()) if (then := latest.get(url_hash(each.url))))


def forget_gains(product_id: int) -> None:
    """When the product starts to check other targets: what a new setting makes visible is no regression."""
    PageLinks.objects.filter(product=product_id).exclude(gained=b"").update(gained=b"")


def note_list_changes(pages: QuerySet[Page]) -> None:
    """Call this in the transaction in which the pages leave their product's list or come back, and before they do."""
    rows = list(pages.values_list("product", "pk", "url"))
    insert_values(ListChange, ["product_id", "page", "url"], rows, ignore_conflicts=False)


def _is_recent(then: int, now: datetime) -> bool:
    return now.timestamp() - then <= thresholds.NEW_LINK_DAYS * 24 * 3600


def save_links(changed: Sequence[NewLinks]) -> None:
    """Call this in the transaction that records the pages."""
    if not changed:
        return
    blocks = ((row.product_id, digest, data) for row, new, _ in changed for digest, data in new.items())
    insert_values(LinkBlock, ["product_id", "digest", "data"], blocks, ignore_conflicts=True)
    latest = {each.row.page_id: each.row for each in changed}
    delete_rows(PageLinks, "page_id", latest)
    insert_without_ids(list(latest.values()))
    if unlike := [each.row.page_id for each in changed if each.is_new_view]:
        PagePosition.objects.filter(linked_from__in=unlike).update(was_linked=False)
