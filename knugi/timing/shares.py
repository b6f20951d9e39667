"""How one pass shares out the cap. Real passes and the forecast both call this."""

from collections.abc import Callable, Mapping
from itertools import groupby

HOUR = 3600
# How many there are, from -2 to 2.
_PRIORITIES = 5

# Given a product's id and a limit (None for no limit): how many pages it could take, up to that limit.
Demand = Callable[[int, int | None], int]


def hourly_allowance(wait: float) -> int | None:
    """The pages that a host lets through in an hour with this many seconds between them. None means no limit."""
    return max(1, int(HOUR // wait)) if wait else None


def priority_on_day(priority: int, *, is_run_day: bool) -> int:
    """Between its run days, a first crawl gets only what the run days of other products leave of the cap."""
    return priority if is_run_day else priority - _PRIORITIES


def share_out(
    budget: int | None, priorities: Mapping[int, int], demand: Demand, *, fair: bool = False, turn: int = 0
) -> dict[int, int]:
    """Pages per product id, in the order of serving: by priority, then by id. A budget of None has no limit.

    A product that gets nothing is left out.

    With `fair`, products of one priority get equal shares instead. Pages that do not divide evenly go to
    other products at each `turn`, so that none starves under a cap smaller than their number.
    """
    ranked = sorted(sorted(priorities), key=priorities.__getitem__, reverse=True)
    if budget is None:
        return {product: pages for product in ranked if (pages := demand(product, None))}
    shares: dict[int, int] = {}
    if fair:
        for _, members in groupby(ranked, priorities.__getitem__):
            if (rest := budget - sum(shares.values())) > 0:
                shares |= _level(rest, {product: demand(product, rest) for product in members}, turn)
        return shares
    for product in ranked:
        if budget <= 0:
            break
        if pages := demand(product, budget):
            shares[product] = pages
            budget -= pages
    return shares


def _level(budget: int, wants: dict[int, int], turn: int) -> dict[int, int]:
    """Equal shares, with what a small product leaves going to the others. `wants` is in the order of ids."""
    sizes = sorted(wants.values(), reverse=True)
    while sizes and sizes[-1] <= budget // len(sizes):
        budget -= sizes.pop()
    shares = wants
    if sizes:
        each, extra = divmod(budget, len(sizes))
        hungry = [product for product, pages in wants.items() if pages > each]
        first = turn * extra % len(hungry)
        shares = wants | dict.fromkeys(hungry, each) | dict.fromkeys((hungry * 2)[first : first + extra], each + 1)
    return shares if all(shares.values()) else {product: pages for product, pages in shares.items() if pages}
