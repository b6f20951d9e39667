"""What would let every product finish: the smallest cap, and run days that fit the cap."""

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from knugi.forecast.simulation.passes import Simulation, simulate
from knugi.forecast.simulation.workload import Period, ScheduledProduct
from knugi.timing.days import within_hours
from knugi.timing.shares import HOUR

_DAYS_OF_EVERY_MONTH = range(1, 29)
# The same days, each far from those before it: 1, 12, 23, 6, 17…
_SCATTERED_DAYS = [1 + 11 * step % 28 for step in range(28)]
_TRIES = 3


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


def better_days(month: Simulation) -> dict[int, frozenset[int]]:
    """Run days on which products that fall short would finish under the same cap, at no other product's cost.

    The moves belong together. A product for which the month has no room is left out.
    """
    short = set(month.shortfalls())
    moves = _spread(month, short) if short else {}
    products = {product.id: product for product in month.period.products}
    for _ in range(_TRIES):
        if not moves:
            break
        trial = _retry(month, [replace(product, days=moves.get(pk, product.days)) for pk, product in products.items()])
        failing = set(trial.shortfalls())
        crowded = {day for pk in failing - short for day in products[pk].days}
        if not crowded and failing.isdisjoint(moves):
            return moves
        moves = {pk: days for pk, days in moves.items() if pk not in failing and not days & crowded}
    return {}


def spread_days(month: Simulation, products: Sequence[ScheduledProduct]) -> dict[int, frozenset[int]]:
    """Run days for further products, in the capacity that the first 28 days of a month leave.

    One for which there is no room keeps its days, or gets the day that is least crowded.
    """
    plenty = sum(product.pages for product in (*month.period.products, *products))
    calendar = {day.date.day: day for day in month.calendar() if day.date >= month.period.first}
    spare = {day: (calendar[day].capacity or plenty) - calendar[day].pages for day in _SCATTERED_DAYS}

    def add_room(days: Collection[int], pages: int) -> None:
        for day in spare.keys() & days:
            spare[day] += pages

    # Each holds its present days until its turn, so that one which has grown displaces no other.
    for product in products:
        add_room(product.days, -product.pages)
    days = {}
    for product in sorted(products, key=lambda product: (-product.priority, product.id)):
        add_room(product.days, product.pages)
        days[product.id] = frozenset(_fit(product, spare) or product.days or [max(spare, key=spare.__getitem__)])
        add_room(days[product.id], -product.pages)
    return days


def _retry(month: Simulation, products: list[ScheduledProduct]) -> Simulation:
    return simulate(replace(month.period, products=tuple(products)), month.cap, fair=month.fair)


def _spread(month: Simulation, short: set[int]) -> dict[int, frozenset[int]]:
    """Fit the `short` products, one after another, into the capacity that the others leave."""
    products = month.period.products
    others = _retry(month, [product for product in products if product.id not in short])
    plenty = sum(product.pages for product in products)
    spare = {day.date.day: (day.capacity or day.pages + plenty) - day.pages for day in others.calendar()}
    moves = {}
    for product in sorted(products, key=lambda product: (-product.priority, product.id)):
        if product.id in short and (taken := _fit(product, spare)):
            for day, pages in taken.items():
                spare[day] -= pages
            if taken.keys() != product.days:
                moves[product.id] = frozenset(taken)
    return moves


def _fit(product: ScheduledProduct, spare: dict[int, int]) -> dict[int, int]:
    """As few days as hold all its pages, its own days for choice, and what it takes of each. Empty when none do."""
    hours = sum(within_hours(hour, *product.hours) for hour in range(24))
    paces = [(on_host.pages, product.seconds_per_page(on_host)) for on_host in product.hosts if on_host.pages]
    # Its slowest host decides what part of the whole a day lets through.
    part = min(min(1, hours * (HOUR // pace or HOUR / pace) / pages) if pace else 1 for pages, pace in paces)
    choice = [day for day in spare if day in _DAYS_OF_EVERY_MONTH or day in product.days]
    room = {day: min(round(product.pages * part), spare[day] * hours // 24) for day in choice}
    taken: dict[int, int] = {}
    for day in sorted(choice, key=lambda day: (-room[day], day not in product.days, -spare[day])):
        taken[day] = room[day]
        if sum(taken.values()) >= product.pages:
            return taken
    return {}
