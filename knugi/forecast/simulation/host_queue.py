"""A product's pages on their way through one host's queue, counted rather than listed."""

import math
from collections import deque

from knugi.forecast.simulation.backlog import Backlog
from knugi.forecast.simulation.workload import HostPages, ScheduledProduct
from knugi.timing.shares import hourly_allowance


class HostQueue:
    """Times are seconds since the epoch. All products share `free_at`, which says when each host will be idle."""

    def __init__(
        self, product: ScheduledProduct, pages: HostPages, free_at: dict[int | None, float], *, capped: bool
    ) -> None:
        self.pages = pages
        self.due = 0  # not yet queued on this run day
        self.unreached = pages.pages  # not yet queued on any run day
        self.room = 0  # what the present pass may queue
        # With spot checks, the pages that `due` and `unreached` count. On the first run day they are one.
        self._due_pages: Backlog | None = None
        self._unreached_pages: Backlog | None = None
        self._recheck_days = product.recheck_days
        self._pace = product.seconds_per_page(pages)
        self._allowance = hourly_allowance(product.wait(pages)) if capped else None
        self._free_at = free_at
        self._batches: deque[tuple[float, int]] = deque()  # when each will have been crawled, and its size

    def enqueue(self, count: int, now: float) -> float:
        """Returns when they will have been crawled. A host serves its oldest pages first, whoever's they are."""
        self.due -= count
        self.room -= count
        if self._due_pages:
            self._due_pages.crawl(count)
        host = self.pages.host
        end = self._free_at[host] = max(self._free_at.get(host, now), now) + count * self._pace
        if self._pace:
            self._batches.append((end, count))
        return end

    def reach(self, count: int) -> None:
        self.unreached -= count
        if self._unreached_pages and self._unreached_pages is not self._due_pages:
            self._unreached_pages.crawl(count)

    def count_due_as_unreached(self) -> None:
        self.unreached, self._unreached_pages = self.due, self._due_pages

    def count_unread_as_unreached(self) -> None:
        """Pages that were never checked are first in the order, so they are also the ones that wait in the queue."""
        pages = self.pages
        self.unreached = max(0, pages.unread - pages.waiting)
        if pages.order:
            self._unreached_pages = Backlog(pages.order, self.unreached, pages.order.pages - pages.unread)

    def spot_check(self) -> tuple[int, int]:
        """Returns how many due pages it sees, and how many of those it is the first to reach."""
        seen = reached = self._due_pages.spot_check() if self._due_pages else 0
        if self._unreached_pages is not self._due_pages:
            reached = self._unreached_pages.spot_check() if self._unreached_pages and self.unreached else 0
        reached = min(reached, self.unreached, self.due)
        seen = min(max(seen, reached), self.due)
        self.due -= seen
        self.unreached -= reached
        return seen, reached

    def waiting(self, now: float) -> int:
        batches = self._batches
        while batches and batches[0][0] <= now:
            batches.popleft()
        total = 0
        for end, count in batches:
            total += min(count, int((end - now) / self._pace))
        return total

    def measure_room(self, now: float) -> int:
        """A capped pass tops the queue up to what the host lets through in an hour."""
        self.room = min(self.due, max(0, self._allowance - self.waiting(now))) if self._allowance else self.due
        return self.room

    def open_today(self) -> None:
        self.due = max(0, self.pages.pages - self.pages.done_today - self.pages.waiting)
        if self.pages.order:
            self._due_pages = Backlog(self.pages.order, self.due, self.pages.done_today)

    def open_first_crawl_day(self) -> None:
        self.due, self._due_pages = self.unreached, self._unreached_pages

    def open_day(self, midnight: float, days_since_last: int | None) -> None:
        """What is still in the queue at midnight gets its result on the new day, and so is not due on it."""
        pages, wanted = self.pages, self.pages.pages
        if self._recheck_days and days_since_last:
            gone_stale = math.ceil(pages.dated * days_since_last / self._recheck_days)
            wanted = min(pages.undated + pages.dated, max(self.due, pages.undated) + gone_stale)
        self.due = max(0, wanted - self.waiting(midnight))
        if pages.order:
            self._due_pages = Backlog(pages.order, self.due)
