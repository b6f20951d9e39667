"""The pages that a run day has still to take, where spot checks draw on them beside the cap."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappop, heappush


@dataclass(frozen=True)
class CrawlOrder:
    """A product's `pages` on one host, known by their places in the order of crawling, from 0.

    Each spot check takes `keys_per_check` of the `keys`, and a page from each of `groups_per_check` of the `groups`,
    which take turns. A group lists only the pages that checks choose from.
    """

    pages: int = 0
    keys: Sequence[int] = ()
    groups: Sequence[Sequence[int]] = ()
    keys_per_check: int = 0
    groups_per_check: int = 0


class Backlog:
    """The last `count` pages of an order, apart from those at its end that are `done`."""

    def __init__(self, order: CrawlOrder, count: int, done: int = 0) -> None:
        self._order = order
        self._end = order.pages - done
        self._front = max(0, self._end - count)
        self._seen_ahead: list[int] = []  # a heap of the places that checks have taken beyond the front
        self._next = [0] * len(order.groups)  # for each group, the index of its first page that no check has taken
        self._turn = self._next_key = 0

    def crawl(self, count: int) -> None:
        """Take that many from the front."""
        self._front += count
        while self._seen_ahead and self._seen_ahead[0] < self._front:
            heappop(self._seen_ahead)
            self._front += 1

    def spot_check(self) -> int:
        """Returns how many it takes."""
        order, front, following = self._order, self._front, self._next
        places = list(order.keys[self._next_key : self._next_key + order.keys_per_check])
        self._next_key += order.keys_per_check
        for turn in range(self._turn, self._turn + order.groups_per_check):
            group = order.groups[number := turn % len(following)]
            if (index := bisect_left(group, front, following[number])) < len(group):
                places.append(group[index])
                following[number] = index + 1
        self._turn += order.groups_per_check
        due = [place for place in places if front <= place < self._end]
        for place in due:
            heappush(self._seen_ahead, place)
        return len(due)
