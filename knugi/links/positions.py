"""Which pages have a link to them, and how many clicks each is from the front page.

A page's position names one page that links to it. So a small run need only look at the pages that name one of its own.
"""

from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import IO, NamedTuple

from knugi.db.bulk import batched, insert_without_ids
from knugi.db.locking import exclusive
from knugi.links.destinations import Destinations
from knugi.links.graph import PageNode, Part, Target
from knugi.models import Page, Product
from knugi.models.links import PagePosition
from knugi.net.urls import is_front_page

_UNREACHED = -1
# In place of the id of a page that links to another. Knugi does not watch that page, so its link stands.
UNLISTED = -1


class Position(NamedTuple):
    """The fields of a `PagePosition`."""

    clicks: int | None = None
    was_linked: bool = False
    linked_from: int | None = None
    sought_since: datetime | None = None


class Positions:
    """Of all the pages `ids`, once every part has been added. Where each page leads is kept in the `spool`."""

    def __init__(self, ids: Iterable[int], product: Product, spool: IO[bytes]) -> None:
        self._product, self._spool = product, spool
        # A page's number is its place here.
        self._ids = array("q", sorted(ids))
        self._starts, self._lengths, self._linked_from, self._linking_row = (
            array("q", [0]) * len(self._ids) for _ in range(4)
        )
        self._front: list[int] = []

    @property
    def front_leads_on(self) -> bool | None:
        """None when the list has no front page."""
        return 1 in self._clicks if self._front else None

    def add(self, part: Part, destinations: dict[Target, int]) -> None:
        numbers = {target: number for target, pk in destinations.items() if (number := self._number(pk)) is not None}
        leads_to = {}
        for block in part.blocks:
            reached = {numbers[target] for target in block.targets if target in numbers} if numbers else set()
            leads_to[block] = array("i", reached).tobytes()
            if reached:
                self._note_links(block.pages, reached)
        for page in part.pages:
            if (number := self._number(page.id)) is not None:
                self._starts[number] = self._spool.tell()
                self._lengths[number] = self._spool.write(b"".join(map(leads_to.__getitem__, part.blocks_of(page))))
                if is_front_page(page.url, self._product.address):
                    self._front.append(number)

    def _number(self, pk: int) -> int | None:
        at = bisect_left(self._ids, pk)
        return at if at < len(self._ids) and self._ids[at] == pk else None

    def _note_links(self, pages: list[PageNode], reached: set[int]) -> None:
        """Of the pages that link to one, it names that whose links have stood longest, as the likeliest to last.

        A page's links to itself do not count, so the runner-up is needed too.
        """
        ids, rows, linked_from = self._ids, self._linking_row, self._linked_from
        for row, pk in sorted({(page.links or 0, page.id) for page in pages})[:2]:
            for number in reached:
                if (row < rows[number] or not rows[number]) and ids[number] != pk:
                    rows[number], linked_from[number] = row, pk

    @cached_property
    def _clicks(self) -> array:
        clicks = array("i", [_UNREACHED]) * len(self._ids)
        level, depth = set(self._front), 0
        while level:
            reached: set[int] = set()
            for number in level:
                clicks[number] = depth
                self._spool.seek(self._starts[number])
                reached.update(array("i", self._spool.read(self._lengths[number])))
            level, depth = {number for number in reached if clicks[number] == _UNREACHED}, depth + 1
        return clicks

    def compare(self) -> Iterator[list[tuple[int, str, Position, Position]]]:
        """In batches, each page's id and verdict, its stored position and its present one."""
        columns = ("pk", "verdict", *(f"position__{name}" for name in Position._fields))
        for numbers in batched(range(len(self._ids))):
            number_of = {self._ids[number]: number for number in numbers}
            batch = []
            for pk, verdict, clicks, was_linked, *rest in Page.objects.filter(pk__in=number_of).values_list(*columns):
                stored = Position(clicks, bool(was_linked), *rest)
                depth, source = self._clicks[number_of[pk]], self._linked_from[number_of[pk]] or None
                if not source and stored.linked_from == UNLISTED:
                    source = UNLISTED
                now = Position(None if depth == _UNREACHED else depth, bool(was_linked or source), source)
                batch.append((pk, verdict, stored, now))
            yield batch


def save_positions(positions: dict[int, Position]) -> None:
    for ids in batched(positions):
        with exclusive():
            kept = list(Page.objects.filter(pk__in=ids).values_list("pk", flat=True))
            PagePosition.objects.filter(pk__in=kept).delete()
            insert_without_ids([PagePosition(page_id=pk, **positions[pk]._asdict()) for pk in kept])


def find_links(
    destinations: Destinations, parts: Iterable[Part], wanted: Collection[int] | None = None
) -> dict[int, int]:
    """For each page that another links to, the id of one. For some `wanted` pages, no more is read than needed."""
    found: dict[int, int] = {}
    for part in parts:
        reached = {
            target: pk
            for target, pk in destinations.of(part.targets).items()
            if pk not in found and (wanted is None or pk in wanted)
        }
        for target, users in part.users(reached):
            if others := [(page.links or 0, page.id) for page in users if page.id != reached[target]]:
                found[reached[target]] = min(others)[1]
        if wanted is not None and len(found) == len(wanted):
            break
    return found
