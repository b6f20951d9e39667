"""Playing the passes of a period through, with the function that real passes share out the cap with."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from knugi.forecast.simulation.host_queue import HostQueue
from knugi.forecast.simulation.workload import PassGroup, Period, ScheduledProduct
from knugi.timing.days import day_span
from knugi.timing.shares import HOUR, share_out


@dataclass(slots=True)
class RunDay:
    """A product's run day. `ends_on` is the server's date at the last pass in which the product was due.

    It gets `pages` from the cap, and has `left` those that neither these nor its spot checks have taken.
    One that is not ticked is a day of its first crawl.
    """

    ends_on: date
    date: date
    left: int
    is_ticked: bool
    pages: int = 0


class Progress:
    """One product in a simulation. It finishes when each page has been reached once, or its first crawl ends."""

    def __init__(
        self, product: ScheduledProduct, period: Period, free_at: dict[int | None, float], *, capped: bool
    ) -> None:
        self.product = product
        self.run_days: list[RunDay] = []
        self.left = product.pages
        self.passes = 0
        self._period = period
        self.queues = [HostQueue(product, on_host, free_at, capped=capped) for on_host in product.hosts]
        self.has_spot_checks = any(on_host.order for on_host in product.hosts)
        self._last_pass: float | None = None  # that reached any of its pages
        self._day: RunDay | None = None
        self._counts = False  # whether that day is within the period
        self._start = start = period.start.timestamp()
        ends = [queue.enqueue(queue.pages.waiting, start) for queue in self.queues if queue.pages.waiting]
        self._done_at = max(ends, default=start)
        if product.in_first_crawl:
            for queue in self.queues:
                queue.count_unread_as_unreached()
            self.left = sum(queue.unreached for queue in self.queues)

    @property
    def finishes_at(self) -> datetime | None:
        if self.left or not self.run_days:
            return None
        return datetime.fromtimestamp(round(self._done_at), self.product.zone)

    @property
    def got_a_share(self) -> bool:
        return any(day.pages for day in self.run_days)

    def is_due_on(self, day: date, server_date: date) -> bool:
        """Move on to this run day, if it is a new one. Returns whether pages are still due on it."""
        if self.run_days and not self.left and day.day not in self.product.days:
            return False
        today = self._day if self._day and self._day.date == day else self._open(day)
        if not today.left:
            return False
        today.ends_on = server_date
        return True

    def _open(self, day: date) -> RunDay:
        period, due, is_ticked = self._period, 0, day.day in self.product.days
        midnight = day_span(day, self.product.zone)[0].timestamp()
        for queue in self.queues:
            if not is_ticked:
                queue.open_first_crawl_day()
            elif midnight <= self._start:
                queue.open_today()
            else:
                queue.open_day(midnight, (day - self._day.date).days if self._day else None)
            due += queue.due
        self._day = RunDay(day, day, due, is_ticked)
        self._counts = period.first <= day <= period.last
        if self._counts:
            if not (self.run_days or self.product.in_first_crawl):
                self.left = due
                for queue in self.queues:
                    queue.count_due_as_unreached()
            self.run_days.append(self._day)
        return self._day

    def take(self, share: int, now: float) -> bool:
        """Queue its share of a pass. Returns whether pages are still due that day."""
        today = self._day
        assert today
        today.pages += share
        today.left -= share
        if self.left and self._counts:
            self._count_pass(now)
            # Pages not yet reached are the longest unchecked, and go first.
            for queue in self.queues:
                if pages := min(share, queue.room, queue.unreached):
                    self._done_at = max(self._done_at, queue.enqueue(pages, now))
                    queue.reach(pages)
                    self.left -= pages
                    share -= pages
        if share:
            for queue in self.queues:
                if pages := min(share, queue.room):
                    queue.enqueue(pages, now)
                    share -= pages
        return today.left > 0

    def spot_check(self, now: float) -> bool:
        """Take out what the pass's check sees beside its share. Returns whether pages are still due that day."""
        today = self._day
        assert today
        for queue in self.queues:
            seen, reached = queue.spot_check()
            today.left -= seen
            if reached and self._counts:
                self._count_pass(now)
                self._done_at = max(self._done_at, now + reached * self.product.seconds_per_page(queue.pages))
                self.left -= reached
        return today.left > 0

    def _count_pass(self, now: float) -> None:
        self.passes += now != self._last_pass
        self._last_pass = now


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
        self.products = {
            product.id: Progress(product, period, free_at, capped=bool(cap)) for product in period.products
        }
        self.passes: list[tuple[PassGroup, float, dict[int, int]]] = []  # each with its time and its shares

    def play(self, group: PassGroup) -> None:
        products = self.products
        priorities = {
            pk: products[pk].product.priority_on(day)
            for pk, day in group.due.items()
            if products[pk].is_due_on(day, group.date)
        }

        spot_checked = {pk for pk in priorities if products[pk].has_spot_checks}

        def demand(pk: int, limit: int | None) -> int:
            room = 0
            for queue in products[pk].queues:
                room += queue.measure_room(now)
            return room if limit is None else min(room, limit)

        for now in group.times:
            shares = share_out(self.cap, priorities, demand, fair=self.fair, turn=int(now // HOUR))
            self.passes.append((group, now, shares))
            for pk, share in shares.items():
                if not products[pk].take(share, now):
                    del priorities[pk]
            for pk in spot_checked & priorities.keys():
                if not products[pk].spot_check(now):
                    del priorities[pk]

    def reaches(self, goals: Mapping[int, int]) -> bool:
        """Play until no product in `goals` has more pages left than its goal. False when the period ends first."""
        for group in self.period.pass_groups:
            self.play(group)
            if not (goals := {pk: goal for pk, goal in goals.items() if self.products[pk].left > goal}):
                return True
        return False

    def shortfalls(self) -> dict[int, int]:
        """The pages left, for each product that had a run day and did not finish."""
        return {pk: progress.left for pk, progress in self.products.items() if progress.left and progress.run_days}

    def calendar(self) -> list[Day]:
        passes: Counter[date] = Counter()
        pages: Counter[date] = Counter()
        left: Counter[date] = Counter()
        for group, _, shares in self.passes:
            passes[group.date] += 1
            pages[group.date] += sum(shares.values())
        for progress in self.products.values():
            for day in progress.run_days:
                left[day.ends_on] += day.left if day.is_ticked else 0
        dates = (day for day in passes if day <= self.period.last)
        return [Day(day, pages[day], left[day], self.cap and self.cap * passes[day]) for day in dates]

    def takers(self) -> dict[int, Counter[int]]:
        """For each product that falls short, the pages that went to others ahead of it in passes at which it was due.

        Only passes that used the cap up count: in the others nobody took anything from it.
        """
        full_passes: defaultdict[frozenset[tuple[int, date]], Counter[int]] = defaultdict(Counter)
        for group, _, shares in self.passes:
            if sum(shares.values()) == self.cap:
                full_passes[frozenset(group.due.items())].update(shares)
        takers: dict[int, Counter[int]] = {pk: Counter() for pk in self.shortfalls()}
        for due, shares in full_passes.items():
            ranks = {pk: (-self.products[pk].product.priority_on(day), 0 if self.fair else pk) for pk, day in due}
            for product in ranks.keys() & takers.keys():
                takers[product].update(
                    {pk: n for pk, n in shares.items() if pk != product and ranks[pk] <= ranks[product]}
                )
        return takers


def simulate(period: Period, cap: int | None, *, fair: bool = False, until_finished: bool = False) -> Simulation:
    """`until_finished` stops when every product has finished, which leaves the rest of the calendar out."""
    simulation = Simulation(period, cap, fair=fair)
    for group in period.pass_groups:
        simulation.play(group)
        if until_finished and all(each.run_days and not each.left for each in simulation.products.values()):
            break
    return simulation
