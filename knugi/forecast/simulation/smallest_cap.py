"""The smallest cap that would do, found by bisection."""

import math
from bisect import bisect_left
from collections.abc import Mapping

from knugi.forecast.simulation.passes import Simulation
from knugi.forecast.simulation.workload import Period


def smallest_cap(period: Period, goals: Mapping[int, int], most: int, *, fair: bool) -> int:
    """A cap under which no product in `goals` has more pages left than its goal, while one less would not do.

    `most` must be enough.
    """

    def is_enough(cap: int) -> bool:
        return Simulation(period, cap, fair=fair).reaches(goals)

    # No cap can do that has too little room over all the passes. Double that until it is enough.
    pages = sum(product.pages - goals[product.id] for product in period.products if product.id in goals)
    passes = sum(len(group.times) for group in period.pass_groups if not goals.keys().isdisjoint(group.due))
    low = high = min(most, max(1, math.ceil(pages / max(1, passes))))
    while high < most and not is_enough(high):
        low, high = high + 1, min(most, 2 * high)
    return bisect_left(range(high), True, lo=low, key=is_enough)
