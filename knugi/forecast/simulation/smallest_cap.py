"""The smallest cap that would do: estimated from a few days, and then settled by playing the whole period."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import cache
from itertools import groupby

from knugi.forecast.simulation.passes import Simulation
from knugi.forecast.simulation.workload import Period

# After this many stretches in a row with the same products, an estimate takes the others to go as the last did.
_SAMPLE = 2


def smallest_cap(period: Period, goals: Mapping[int, int], most: int, *, fair: bool) -> int:
    """A cap under which no product in `goals` has more pages left than its goal, while one less would not do.

    `most` must be enough.
    """

    @cache
    def is_enough(cap: int) -> bool:
        return cap == most or Simulation(period, cap, fair=fair).reaches(goals)

    # No cap can do that has too little room over all the passes.
    pages = sum(load.pages - goals[load.product] for load in period.loads if load.product in goals)
    passes = sum(len(each.times) for each in period.stretches if not goals.keys().isdisjoint(each.due))
    least = min(most, max(1, pages // max(1, passes)))
    guess = _descend(_Estimator(period, goals, fair).shortfall, least, most, pages)
    return _settle(is_enough, guess, least, most)


class _Estimator:
    """A search only rises from a cap that fails, so it forgets the products that did well under it, and their days."""

    def __init__(self, period: Period, goals: Mapping[int, int], fair: bool) -> None:
        self._period, self._goals, self._fair = period, goals, fair
        self._stretches = period.stretches

    def shortfall(self, cap: int) -> int:
        simulation = Simulation(self._period, cap, fair=self._fair)
        watched = {product: simulation.products[product] for product in self._goals}
        allowed = dict(self._goals)
        for _, run in groupby(self._stretches, lambda stretch: (stretch.due.keys(), len(stretch.times))):
            alike = list(run)
            for stretch in alike[:_SAMPLE]:
                before = {product: progress.left for product, progress in watched.items()}
                simulation.play(stretch)
            for product, progress in watched.items():
                allowed[product] += (before[product] - progress.left) * len(alike[_SAMPLE:])
        late = {pk: over for pk, progress in watched.items() if (over := progress.left - allowed[pk]) > 0}
        if late:
            dates = {stretch.date for stretch in self._stretches if not late.keys().isdisjoint(stretch.due)}
            self._stretches = [stretch for stretch in self._stretches if stretch.date in dates]
            self._goals = {product: self._goals[product] for product in late}
        return sum(late.values())


def _descend(shortfall: Callable[[int], int], low: int, high: int, at_zero: int) -> int:
    """Where the shortfall reaches nothing. It falls about evenly, so a line through two failures points the way."""
    cap, (last_cap, last_left) = low, (0, at_zero)
    while low < high:
        if left := shortfall(cap):
            low, gain = cap + 1, last_left - left
            guess = cap - left * (last_cap - cap) // gain if gain > 0 else 2 * cap
            last_cap, last_left = cap, left
        else:
            high = guess = cap
        cap = guess if guess < high else (low + high) // 2
    return low


def _settle(is_enough: Callable[[int], bool], guess: int, least: int, most: int) -> int:
    """From a good guess, in widening steps."""
    low, high, step = guess - 1, guess, 1
    while not is_enough(high):
        low, high, step = high, min(most, high + step), 4 * step
    while low >= least and is_enough(low):
        low, high, step = max(least - 1, low - step), low, 4 * step
    return low + 1 + bisect_left(range(low + 1, high), True, key=is_enough)
