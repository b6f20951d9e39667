"""How one pass shares out the cap. Real passes and the forecast both call this."""

from collections.abc import Callable, Mapping
from itertools import groupby

HOUR = 3600

# Given a product's id and a limit (None for no limit): how many pages it could take, up to that limit.
Demand = Callable[[int, int | None], int]


def hourly_allowance(wait: float) -> int | None:
    """The pages that a host lets through in an hour with this many seconds between them. None means no limit."""
    return max(1, int(HOUR // wait)) if wait else None


def share_out(
    budget: int | None, priorities: Mapping[int, int], demand: Demand, *, fair: bool = False, turn: int = 0
) -> dict[int, int]:
    """Pages per product id, in the order of serving: by priority, then by id. A budget of None has no limit.

    With `fair`, products of one priority get equal shares instead. Pages that do not divide evenly go to
    other products at each `turn`, so that none starves under a cap smaller than their number.
    """
    ranked = sorted(priorities, key=lambda product: (-priorities[product], product))
    if budget is None:
        return {product: demand(product, None) for product in ranked}
    shares = dict.fromkeys(ranked, 0)
    for _, members in groupby(ranked, lambda product: priorities[product] if fair else product):
        if budget <= 0:
            break
        given = _level(budget, {product: demand(product, budget) for product in members}, turn)
        shares |= given
        budget -= sum(given.values())
    return shares


def _level(budget: int, wants: dict[int, int], turn: int) -> dict[int, int]:
    """Equal shares, with what a small product leaves going to the others."""
    shares = {}
    hungry = sorted(wants, key=wants.__getitem__, reverse=True)
    while hungry and wants[hungry[-1]] <= budget // len(hungry):
        product = hungry.pop()
        shares[product] = wants[product]
        budget -= wants[product]
    for place, product in enumerate(sorted(hungry)):
        each, extra = divmod(budget, len(hungry))
        shares[product] = each + ((place - turn * extra) % len(hungry) < extra)
    return shares
