"""A product's pages on their way through one host's queue, counted rather than listed."""

import math
from collections import deque

from knugi.forecast.simulation.workload import Load, Pool
from knugi.timing.shares import hourly_allowance


class HostQueue:
    """Times are seconds since the epoch. `free_at` is shared by all lanes: when each host's queue will be empty.

    A forecast comes here some 100,000 times, so here and in `Progress` comparisons stand in for `min` and `max`.
    """

    def __init__(self, load: Load, pool: Pool, free_at: dict[int | None, float], *, capped: bool) -> None:
        self.pool = pool
        self.due = 0
        self.unreached = pool.pages
        self.room = 0
        self._host = pool.host
        self._recheck_days = load.recheck_days
        self._pace = load.seconds_per_page(pool)
        self._allowance = hourly_allowance(load.wait(pool)) if capped else None
        self._free_at = free_at
        self._batches: deque[tuple[float, int]] = deque()  # when each will be through, and its size
        self._through_at = 0.0  # the end of its own last batch
        free_at.setdefault(pool.host, 0.0)

    def enqueue(self, pages: int, now: float) -> float:
        """Returns when they will be through. A host serves its oldest pages first, whichever product's they are."""
        self.due -= pages
        self.room -= pages
        start = self._free_at[self._host]
        end = self._free_at[self._host] = (start if start > now else now) + pages * self._pace
        if self._pace:
            if self._through_at <= now:
                self._batches.clear()
            self._batches.append((end, pages))
            self._through_at = end
        return end

    def waiting(self, now: float) -> int:
        if self._through_at <= now:
            return 0
        while self._batches[0][0] <= now:
            self._batches.popleft()
        total = 0
        for end, pages in self._batches:
            ahead = int((end - now) / self._pace)
            total += pages if pages < ahead else ahead
        return total

    def measure(self, now: float) -> int:
        """Sets and returns `room`: the pages that a pass could take now."""
        room = self.due
        if (free := self._allowance) and room:
            if self._through_at > now:
                free -= self.waiting(now)
            if free < room:
                room = free if free > 0 else 0
        self.room = room
        return room

    def open_today(self) -> None:
        self.due = max(0, self.pool.pages - self.pool.done_today - self.pool.waiting)

    def open_day(self, midnight: float, days_since_last: int | None) -> None:
        """What is still in the queue at midnight gets its result on the new day, and so is not due on it."""
        pool, wanted = self.pool, self.pool.pages
        if self._recheck_days and days_since_last:
            gone_stale = math.ceil(pool.dated * days_since_last / self._recheck_days)
            wanted = min(pool.undated + pool.dated, max(self.due, pool.undated) + gone_stale)
        self.due = max(0, wanted - self.waiting(midnight))
