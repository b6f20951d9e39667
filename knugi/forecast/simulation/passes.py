"""Playing the passes of a period through, with the function that real passes share out the cap with."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import lru_cache
from typing import NamedTuple

from knugi.forecast.simulation.host_queue import HostQueue
from knugi.forecast.simulation.workload import Load, Period, Stretch
from knugi.timing.days import day_span
from knugi.timing.shares import HOUR, share_out


@dataclass(slots=True)
class RunDay:
    """`ends_on` is the server's date at the last pass that it came to."""

    ends_on: date
    date: date
    due: int
    pages: int = 0


class Progress:
    """One product in a simulation. It finishes when each of its pages has been reached once."""

    def __init__(self, load: Load, period: Period, free_at: dict[int | None, float], *, capped: bool) -> None:
        self.load = load
        self.run_days: list[RunDay] = []
        self.left = load.pages
        self.passes = 0
        self._period = period
        self.lanes = [HostQueue(load, pool, free_at, capped=capped) for pool in load.pools]
        self._day: RunDay | None = None
        self._counts = False
        self._start = start = period.start.timestamp()
        ends = [lane.enqueue(lane.pool.waiting, start) for lane in self.lanes if lane.pool.waiting]
        self._through_at = max(ends, default=start)

    @property
    def finishes_at(self) -> datetime | None:
        if self.left or not self.run_days:
            return None
        return datetime.fromtimestamp(round(self._through_at), self.load.zone)

    @property
    def falls_short(self) -> bool:
        return bool(self.left and self.run_days)

    def attend(self, day: date, server_date: date) -> bool:
        """Come to the passes of one of its run days. False when it has no page left that day."""
        today = self._day if self._day and self._day.date == day else self._open(day)
        if today.pages == today.due:
            return False
        today.ends_on = server_date
        return True

    def _open(self, day: date) -> RunDay:
        period, due = self._period, 0
        midnight = _midnight(day, self.load.zone)
        for lane in self.lanes:
            if midnight <= self._start:
                lane.open_today()
            else:
                lane.open_day(midnight, (day - self._day.date).days if self._day else None)
            due += lane.due
        self._day = RunDay(day, day, due)
        self._counts = period.first <= day <= period.last
        if self._counts:
            if not self.run_days:
                self.left = due
                for lane in self.lanes:
                    lane.unreached = lane.due
            self.run_days.append(self._day)
        return self._day

    def take(self, share: int, now: float) -> bool:
        """Queue its share of the lanes' room. False when that was the last of the day's pages."""
        today = self._day
        assert today
        today.pages += share
        if self.left and self._counts:
            self.passes += 1
            # Pages not yet reached are the longest unchecked, and go first.
            for lane in self.lanes:
                pages = share if share < lane.room else lane.room
                if pages := pages if pages < lane.unreached else lane.unreached:
                    if (end := lane.enqueue(pages, now)) > self._through_at:
                        self._through_at = end
                    lane.unreached -= pages
                    self.left -= pages
                    share -= pages
        if share:
            for lane in self.lanes:
                if pages := share if share < lane.room else lane.room:
                    lane.enqueue(pages, now)
                    share -= pages
        return today.pages < today.due


@lru_cache(1024)
def _midnight(day: date, zone: tzinfo) -> float:
    return day_span(day, zone)[0].timestamp()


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
        self.passes: list[tuple[Stretch, float, dict[int, int]]] = []  # each with its time and its shares

    def play(self, stretch: Stretch) -> None:
        products = self.products
        priorities = {
            pk: products[pk].load.priority for pk, day in stretch.due.items() if products[pk].attend(day, stretch.date)
        }

        def demand(product: int, limit: int | None) -> int:
            room = 0
            for lane in products[product].lanes:
                room += lane.measure(now)
            return room if limit is None or room < limit else limit

        for now in stretch.times:
            shares = share_out(self.cap, priorities, demand, fair=self.fair, turn=int(now // HOUR))
            self.passes.append((stretch, now, shares))
            for product, share in shares.items():
                if not products[product].take(share, now):
                    del priorities[product]

    def reaches(self, goals: Mapping[int, int]) -> bool:
        """Play until no product in `goals` has more pages left than its goal. False when the period ends first."""
        for stretch in self.period.stretches:
            self.play(stretch)
            if not (goals := {pk: goal for pk, goal in goals.items() if self.products[pk].left > goal}):
                return True
        return False

    def calendar(self) -> list[Day]:
        passes: Counter[date] = Counter()
        pages: Counter[date] = Counter()
        left: Counter[date] = Counter()
        for stretch, _, shares in self.passes:
            passes[stretch.date] += 1
            pages[stretch.date] += sum(shares.values())
        for progress in self.products.values():
            for day in progress.run_days:
                left[day.ends_on] += day.due - day.pages
        dates = (day for day in passes if day <= self.period.last)
        return [Day(day, pages[day], left[day], self.cap and self.cap * passes[day]) for day in dates]

    def takers(self) -> dict[int, Counter[int]]:
        """For each product that falls short, the pages that went to others ahead of it in passes that it attended.

        Only passes that used the cap up count: in the others nobody took anything from it.
        """
        contests: defaultdict[frozenset[int], Counter[int]] = defaultdict(Counter)
        for stretch, _, shares in self.passes:
            if sum(shares.values()) == self.cap:
                contests[frozenset(stretch.due)].update(shares)
        takers: dict[int, Counter[int]] = {pk: Counter() for pk, each in self.products.items() if each.falls_short}
        ranks = {pk: (-each.load.priority, 0 if self.fair else pk) for pk, each in self.products.items()}
        for due, shares in contests.items():
            for product in due & takers.keys():
                takers[product].update(
                    {pk: n for pk, n in shares.items() if pk != product and ranks[pk] <= ranks[product]}
                )
        return takers


def simulate(period: Period, cap: int | None, *, fair: bool = False, until_finished: bool = False) -> Simulation:
    """`until_finished` stops when every product has finished, which leaves the rest of the calendar out."""
    simulation = Simulation(period, cap, fair=fair)
    for stretch in period.stretches:
        simulation.play(stretch)
        if until_finished and all(each.run_days and not each.left for each in simulation.products.values()):
            break
    return simulation
