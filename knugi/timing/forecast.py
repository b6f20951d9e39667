"""Playing the passes of a period through, with the function that real passes share out the cap with."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from knugi.timing.days import day_span
from knugi.timing.forecast_lanes import Lane
from knugi.timing.forecast_loads import Load, Period, Slot
from knugi.timing.shares import HOUR, share_out


@dataclass
class RunDay:
    date: date
    due: int
    last_pass: datetime
    pages: int = 0


class Progress:
    """One product in a simulation. It finishes when each of its pages has been reached once."""

    def __init__(self, load: Load, period: Period, free_at: dict[int | None, float], *, capped: bool) -> None:
        self.load = load
        self.run_days: list[RunDay] = []
        self.left = load.pages
        self.passes = 0
        self._period = period
        self._lanes = [Lane(load, pool, free_at, capped=capped) for pool in load.pools]
        self._day: RunDay | None = None
        self._counts = False
        self._rooms: list[int] = []
        start = period.start.timestamp()
        ends = [lane.enqueue(lane.pool.waiting, start) for lane in self._lanes if lane.pool.waiting]
        self._through_at = max(ends, default=start)

    @property
    def finishes_at(self) -> datetime | None:
        if self.left or not self.run_days:
            return None
        return datetime.fromtimestamp(round(self._through_at), self.load.zone)

    @property
    def falls_short(self) -> bool:
        return bool(self.left and self.run_days)

    def attend(self, day: date, at: datetime) -> bool:
        """Come to a pass on one of its run days. False when it has no page left that day."""
        today = self._day if self._day and self._day.date == day else self._open(day, at)
        if today.pages == today.due:
            return False
        today.last_pass = at
        return True

    def _open(self, day: date, at: datetime) -> RunDay:
        midnight = day_span(day, self.load.zone)[0]
        for lane in self._lanes:
            if midnight <= self._period.start:
                lane.open_today()
            else:
                lane.open_day(midnight.timestamp(), (day - self._day.date).days if self._day else None)
        self._day = RunDay(day, sum(lane.due for lane in self._lanes), at)
        self._counts = self._period.first <= day <= self._period.last
        if self._counts:
            if not self.run_days:
                self.left = self._day.due
                for lane in self._lanes:
                    lane.unreached = lane.due
            self.run_days.append(self._day)
        return self._day

    def demand(self, now: float, limit: int | None) -> int:
        self._rooms = [lane.room(now) for lane in self._lanes]
        return sum(self._rooms) if limit is None else min(limit, sum(self._rooms))

    def take(self, share: int, now: float) -> None:
        """Queue its share of the last `demand`. Pages not yet reached are the longest unchecked, and go first."""
        assert self._day
        self._day.pages += share
        if self._counts and self.left:
            self.passes += 1
            for place, lane in enumerate(self._lanes):
                if pages := min(share, self._rooms[place], lane.unreached):
                    self._through_at = max(self._through_at, lane.enqueue(pages, now))
                    self._rooms[place] -= pages
                    lane.unreached -= pages
                    lane.due -= pages
                    self.left -= pages
                    share -= pages
        for lane, room in zip(self._lanes, self._rooms, strict=True):
            if pages := min(share, room):
                lane.enqueue(pages, now)
                lane.due -= pages
                share -= pages


class Day(NamedTuple):
    """A date on the server's calendar. `left` are still due when their run day ends; no cap means no `capacity`."""

    date: date
    pages: int
    left: int
    capacity: int | None


class Simulation:
    def __init__(self, period: Period, cap: int | None, *, fair: bool = False) -> None:
        self.period, self.cap, self.fair = period, cap, fair
        free_at: dict[int | None, float] = {}
        self.products = {load.product: Progress(load, period, free_at, capped=bool(cap)) for load in period.loads}
        self.passes: list[tuple[Slot, dict[int, int]]] = []

    def steps(self) -> Iterator[None]:
        """Make the passes one by one, for a caller that may know enough before the last."""
        for slot in self.period.slots:
            self.passes.append((slot, self._make_pass(slot)))
            yield

    def _make_pass(self, slot: Slot) -> dict[int, int]:
        now, products = slot.at.timestamp(), self.products
        shares = share_out(
            self.cap,
            {pk: products[pk].load.priority for pk, day in slot.due.items() if products[pk].attend(day, slot.at)},
            lambda product, limit: products[product].demand(now, limit),
            fair=self.fair,
            turn=int(now // HOUR),
        )
        given = {product: share for product, share in shares.items() if share}
        for product, share in given.items():
            products[product].take(share, now)
        return given

    def calendar(self) -> list[Day]:
        passes: Counter[date] = Counter()
        pages: Counter[date] = Counter()
        left: Counter[date] = Counter()
        for slot, shares in self.passes:
            passes[slot.at.date()] += 1
            pages[slot.at.date()] += sum(shares.values())
        for progress in self.products.values():
            for day in progress.run_days:
                left[day.last_pass.date()] += day.due - day.pages
        dates = (day for day in passes if day <= self.period.last)
        return [Day(day, pages[day], left[day], self.cap and self.cap * passes[day]) for day in dates]

    def takers(self) -> dict[int, Counter[int]]:
        """For each product that falls short, the pages that went to others ahead of it in passes that it attended.

        Only passes that used the cap up count: in the others nobody took anything from it.
        """
        contests: defaultdict[frozenset[int], Counter[int]] = defaultdict(Counter)
        for slot, shares in self.passes:
            if sum(shares.values()) == self.cap:
                contests[frozenset(slot.due)].update(shares)
        takers: dict[int, Counter[int]] = {pk: Counter() for pk, each in self.products.items() if each.falls_short}
        ranks = {pk: (-each.load.priority, 0 if self.fair else pk) for pk, each in self.products.items()}
        for due, shares in contests.items():
            for product in due & takers.keys():
                takers[product].update(
                    {pk: n for pk, n in shares.items() if pk != product and ranks[pk] <= ranks[product]}
                )
        return takers


def simulate(period: Period, cap: int | None, *, fair: bool = False) -> Simulation:
    simulation = Simulation(period, cap, fair=fair)
    for _ in simulation.steps():
        pass
    return simulation
