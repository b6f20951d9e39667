"""The pages that a product has still to get, as far as spot checks draw on them beside the cap."""

import math
from collections.abc import Sequence
from operator import sub
from typing import NamedTuple


class Stretch(NamedTuple):
    """Pages that a run day takes one after another, and how many of them each spot check takes."""

    pages: int
    per_check: float = 0


class Backlog:
    """The last `count` pages of some stretches, which are in the order of crawling."""

    def __init__(self, stretches: Sequence[Stretch], count: int) -> None:
        self._pages: list[float] = [stretch.pages for stretch in stretches]
        self._per_check = [stretch.per_check for stretch in stretches]
        self.crawl(sum(self._pages) - count)

    def crawl(self, count: float) -> None:
        """Take that many from the front."""
        pages = self._pages
        while pages and count >= pages[0]:
            count -= pages.pop(0)
            del self._per_check[0]
        if pages and count > 0:
            pages[0] -= count

    def spot_check(self) -> int:
        """Returns how many it takes. Groups that take turns give a part of a page each time, which adds up."""
        before = self._count()
        self._pages = list(map(sub, self._pages, map(min, self._pages, self._per_check)))
        return before - self._count()

    def _count(self) -> int:
        return math.ceil(round(sum(self._pages), 6))
