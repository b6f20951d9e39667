"""What would help the products that fall short. It takes up to a dozen simulations of the month."""

from functools import lru_cache
from typing import NamedTuple

from knugi.forecast.simulation.better_days import better_days
from knugi.forecast.simulation.passes import simulate
from knugi.forecast.simulation.smallest_cap import smallest_cap
from knugi.forecast.simulation.workload import Period


class Advice(NamedTuple):
    """No cap is enough for the `hopeless` products, and `smallest_cap` is for the others.

    By product, `left` has the pages that the cap in question leaves, and `days` has run days that would do under it.
    """

    hopeless: set[int]
    smallest_cap: int | None
    left: dict[int, int]
    days: dict[int, frozenset[int]]


def advise(month: Period, cap: int | None, most: int, fair: bool) -> Advice:
    """`most` is the largest cap that there can be."""
    simulation = simulate(month, cap, fair=fair, until_finished=True)
    left = {product: progress.left for product, progress in simulation.products.items() if progress.falls_short}
    return Advice(*_limits(month, most, fair), left, better_days(simulation))


@lru_cache(4)
def _limits(month: Period, most: int, fair: bool) -> tuple[set[int], int | None]:
    """This is most of the work, and stays the same while someone tries caps."""
    at_most = simulate(month, most, fair=fair, until_finished=True).products
    goals = {product: 0 for product, progress in at_most.items() if progress.passes and not progress.left}
    hopeless = {product for product, progress in at_most.items() if progress.falls_short}
    return hopeless, smallest_cap(month, goals, most, fair=fair) if goals else None
