"""A product's pages on their way through one host's queue, counted rather than listed."""

import math
from collections import deque

from knugi.timing.forecast_loads import Load, Pool
from knugi.timing.shares import hourly_allowance


class Lane:
    """Times are seconds since the epoch. `free_at` is shared by all lanes: when each host's queue will be empty."""

    def __init__(self, load: Load, pool: Pool, free_at: dict[int | None, float], *, capped: bool) -> None:
        self.pool = pool
        self.due = 0
        self.unreached = pool.pages
        self._recheck_days = load.recheck_days
        self._pace = load.seconds_per_page(pool)
        self._allowance = hourly_allowance(load.wait(pool)) if capped else None
        self._free_at = free_at
        self._batches: deque[tuple[float, int]] = deque()  # when each will be through, and its size

    def enqueue(self, pages: int, now: float) -> float:
        """Returns when they will be through. A host serves its oldest pages first, whichever product's they are."""
        end = self._free_at[self.pool.host] = max(now, self._free_at.get(self.pool.host, now)) + pages * self._pace
        if self._pace:
            self._batches.append((end, pages))
        return end

    def waiting(self, now: float) -> int:
        while self._batches and self._batches[0][0] <= now:
            self._batches.popleft()
        if not self._batches:
            return 0
        return sum(min(pages, int((end - now) / self._pace)) for end, pages in self._batches)

    def room(self, now: float) -> int:
        """The pages that a pass could take now."""
        if self._allowance is None or not self.due:
            return self.due
        return max(0, min(self.due, self._allowance - self.waiting(now)))

    def open_today(self) -> None:
        self.due = max(0, self.pool.pages - self.pool.done_today - self.pool.waiting)

    def open_day(self, midnight: float, days_since_last: int | None) -> None:
        """What is still in the queue at midnight gets its result on the new day, and so is not due on it."""
        pool, wanted = self.pool, self.pool.pages
        if self._recheck_days and days_since_last:
            gone_stale = math.ceil(pool.dated * days_since_last / self._recheck_days)
            wanted = min(pool.undated + pool.dated, max(self.due, pool.undated) + gone_stale)
        self.due = max(0, wanted - self.waiting(midnight))
