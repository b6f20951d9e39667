"""Keeping each page's latest links. An unchanged page writes nothing."""

import struct
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from knugi.audit import thresholds
from knugi.db.bulk import batched, insert_values, insert_without_ids
from knugi.db.locking import exclusive
from knugi.extract.link_list import LinkList, digests_in, hashes_in, url_hash
from knugi.models import Page
from knugi.models.links import LinkBlock, PageLinks

_GAIN = struct.Struct("<4sI")


class NewLinks(NamedTuple):
    row: PageLinks
    blocks: dict[int, bytes]  # those that the page did not have


def stored_links(page_ids: Collection[int]) -> dict[int, PageLinks]:
    return {row.page_id: row for row in PageLinks.objects.filter(page__in=page_ids)}


def new_links(
    page: Page, links: LinkList, stored: PageLinks | None, at: datetime, *, comparable: bool
) -> NewLinks | None:
    """None when they are as stored. Unless the two readings are `comparable`, no link counts as gained."""
    digests = links.digests()
    if stored and bytes(stored.blocks) == digests:
        return None
    row = PageLinks(product_id=page.product_id, page_id=page.pk, changed_at=at, blocks=digests, targets=links.targets)
    if stored and comparable:
        targets = hashes_in(links.targets)
        gained = dict.fromkeys(targets - hashes_in(bytes(stored.targets)), int(at.timestamp()))
        gained |= {target: then for target, then in _GAIN.iter_unpack(bytes(stored.gained)) if _is_recent(then, at)}
        row.gained = b"".join(_GAIN.pack(*gain) for gain in gained.items() if gain[0] in targets)
    had = set(digests_in(bytes(stored.blocks))) if stored else set()
    return NewLinks(row, {digest: data for digest, data in links.blocks.items() if digest not in had})


def gained_at(gained: bytes, url: str, read_at: datetime) -> int | None:
    """The timestamp at which a page gained a target, if that was not long before the page was last read."""
    target = url_hash(url)
    gains = _GAIN.iter_unpack(gained) if target in gained else ()
    return next((then for each, then in gains if each == target and _is_recent(then, read_at)), None)


def latest_gains(of_pages: Iterable[bytes]) -> dict[bytes, int]:
    """By `url_hash`, the timestamp at which any page last gained each target."""
    latest: dict[bytes, int] = {}
    for gained in of_pages:
        for target, then in _GAIN.iter_unpack(gained):
            if then > latest.get(target, 0):
                latest[target] = then
    return latest


def forget_gains(product_id: int) -> None:
    """When the product starts to check other targets: what a new setting makes visible is no regression."""
    PageLinks.objects.filter(product=product_id).exclude(gained=b"").update(gained=b"")


def _is_recent(then: int, now: datetime) -> bool:
    return now.timestamp() - then <= thresholds.NEW_LINK_DAYS * 24 * 3600


def save_links(changed: Sequence[NewLinks]) -> None:
    """Call this in the transaction that records the pages."""
    if not changed:
        return
    blocks = ((row.product_id, digest, data) for row, new in changed for digest, data in new.items())
    insert_values(LinkBlock, ["product_id", "digest", "data"], blocks, ignore_conflicts=True)
    latest = {each.row.page_id: each.row for each in changed}
    PageLinks.objects.filter(page__in=latest).delete()
    insert_without_ids(list(latest.values()))


def forget_blocks(product_id: int, unused: Iterable[int], last_row: int) -> None:
    """Delete the blocks that no row up to `last_row` had, unless a later one has them."""
    later = PageLinks.objects.filter(product=product_id, pk__gt=last_row).values_list("blocks", flat=True)
    for digests in batched(unused):
        with exclusive():
            needed = {digest for blocks in later.all() for digest in digests_in(bytes(blocks))}
            LinkBlock.objects.filter(product=product_id, digest__in=set(digests) - needed).delete()
