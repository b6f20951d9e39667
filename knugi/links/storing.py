"""Keeping each page's latest links. An unchanged page writes nothing."""

import struct
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from knugi.audit import thresholds
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import LinkList, digests_in, hashes_in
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
        gained |= recent_gains(bytes(stored.gained), at)
        row.gained = b"".join(_GAIN.pack(*gain) for gain in gained.items() if gain[0] in targets)
    had = set(digests_in(bytes(stored.blocks))) if stored else set()
    return NewLinks(row, {digest: data for digest, data in links.blocks.items() if digest not in had})


def recent_gains(gained: bytes, read_at: datetime) -> dict[bytes, int]:
    """By `url_hash`, the timestamps of the targets that were still new to a page when it was read."""
    earliest = read_at.timestamp() - thresholds.INCIDENT_DAYS * 24 * 3600
    return {target: at for target, at in _GAIN.iter_unpack(gained) if at >= earliest}


def save_links(changed: Sequence[NewLinks]) -> None:
    """Call this in the transaction that records the pages."""
    if not changed:
        return
    blocks = {(each.row.product_id, digest): data for each in changed for digest, data in each.blocks.items()}
    rows = [LinkBlock(product_id=product, digest=digest, data=data) for (product, digest), data in blocks.items()]
    LinkBlock.objects.bulk_create(rows, ignore_conflicts=True)
    latest = {each.row.page_id: each.row for each in changed}
    PageLinks.objects.filter(page__in=latest).delete()
    PageLinks.objects.bulk_create(latest.values())


def forget_blocks(product_id: int, unused: Iterable[int], last_row: int) -> None:
    """Delete the blocks that no row up to `last_row` had, unless a later one has them."""
    later = PageLinks.objects.filter(product=product_id, pk__gt=last_row).values_list("blocks", flat=True)
    for digests in batched(unused):
        with exclusive():
            needed = {digest for blocks in later.all() for digest in digests_in(bytes(blocks))}
            LinkBlock.objects.filter(product=product_id, digest__in=set(digests) - needed).delete()
