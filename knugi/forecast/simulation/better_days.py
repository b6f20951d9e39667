"""Other run days for the products that fall short. They have been tried in a simulation."""

from dataclasses import replace

from knugi.forecast.simulation.passes import Simulation, simulate
from knugi.forecast.simulation.workload import Load
from knugi.timing.days import within_hours
from knugi.timing.shares import HOUR

_DAYS_OF_EVERY_MONTH = range(1, 29)
_TRIES = 3


def better_days(month: Simulation) -> dict[int, frozenset[int]]:
    """Run days on which products that fall short would finish under the same cap, at no other product's cost.

    The moves belong together. A product for which the month has no room is left out.
    """
    short = {product for product, progress in month.products.items() if progress.falls_short}
    moves = _spread(month, short) if short else {}
    loads = {load.product: load for load in month.period.loads}
    for _ in range(_TRIES):
        if not moves:
            break
        trial = _retry(month, [replace(load, days=moves.get(pk, load.days)) for pk, load in loads.items()])
        failing = {product for product, progress in trial.products.items() if progress.falls_short}
        crowded = {day for product in failing - short for day in loads[product].days}
        if not crowded and failing.isdisjoint(moves):
            return moves
        moves = {product: days for product, days in moves.items() if product not in failing and not days & crowded}
    return {}


def _retry(month: Simulation, loads: list[Load]) -> Simulation:
    return simulate(replace(month.period, loads=tuple(loads)), month.cap, fair=month.fair)


def _spread(month: Simulation, short: set[int]) -> dict[int, frozenset[int]]:
    """Fit the `short` products, one after another, into the capacity that the others leave."""
    loads = month.period.loads
    others = _retry(month, [load for load in loads if load.product not in short])
    plenty = sum(load.pages for load in loads)
    spare = {day.date.day: (day.capacity or day.pages + plenty) - day.pages for day in others.calendar()}
    moves = {}
    for load in sorted(loads, key=lambda load: (-load.priority, load.product)):
        if load.product in short and (taken := _fit(load, spare)):
            for day, pages in taken.items():
                spare[day] -= pages
            if taken.keys() != load.days:
                moves[load.product] = frozenset(taken)
    return moves


def _fit(load: Load, spare: dict[int, int]) -> dict[int, int]:
    """As few days as hold all its pages, its own days for choice, and what it takes of each. Empty when none do."""
    hours = sum(within_hours(hour, *load.hours) for hour in range(24))
    paces = [(pool.pages, load.seconds_per_page(pool)) for pool in load.pools if pool.pages]
    # Its slowest host decides what part of the whole a day lets through.
    part = min(min(1, hours * (HOUR // pace or HOUR / pace) / pages) if pace else 1 for pages, pace in paces)
    choice = [day for day in spare if day in _DAYS_OF_EVERY_MONTH or day in load.days]
    room = {day: min(round(load.pages * part), spare[day] * hours // 24) for day in choice}
    taken: dict[int, int] = {}
    for day in sorted(choice, key=lambda day: (-room[day], day not in load.days, -spare[day])):
        taken[day] = room[day]
        if sum(taken.values()) >= load.pages:
            return taken
    return {}
