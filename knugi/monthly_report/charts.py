"""The geometry of a bar chart of one month."""

import math
from datetime import date
from typing import NamedTuple

from knugi.models import DailyTotal
from knugi.monthly_report.months import days_of

# The plot's edges in the template's viewBox.
_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 670, 8, 108
# One error among thousands must still show, and a known zero must differ from a day that is not known.
_LOWEST, _ZERO = 3, 1


class Bar(NamedTuple):
    day: date
    value: int
    x: int
    y: int
    height: int
    # No page was checked that day, so it repeats an earlier day's figure.
    is_carried: bool


class Chart(NamedTuple):
    """`levels` and `dates` label the axes, each with its coordinate."""

    bars: list[Bar]
    levels: list[tuple[int, int]]
    dates: list[tuple[int, int]]


def chart(month: date, totals: list[DailyTotal], field: str) -> Chart | None:
    """A day whose figure is not known has no bar. None when no day has one."""
    known = [(row, value) for row in totals if (value := getattr(row, field)) is not None]
    if not known:
        return None
    days = days_of(month)
    middles = {day: round(_LEFT + (day.day - 0.5) * (_RIGHT - _LEFT) / len(days)) for day in days}
    levels = _levels(max(value for _row, value in known))
    scale = (_BOTTOM - _TOP) / levels[-1]
    bars = []
    for row, value in known:
        height = max(_LOWEST, round(value * scale)) if value else _ZERO
        bars.append(Bar(row.day, value, middles[row.day] - 7, _BOTTOM - height, height, row.checks == 0))
    return Chart(
        bars,
        [(level, round(_BOTTOM - level * scale)) for level in levels],
        [(day.day, middles[day]) for day in days if day.day == 1 or day.day % 5 == 0],
    )


def _levels(highest: int) -> range:
    """Round numbers from zero, in at most four steps, of which the last is not below `highest`."""
    unit = 10 ** max(0, len(str(highest)) - 2)
    step = next(unit * factor for factor in (1, 2, 5, 10, 20, 50) if unit * factor * 4 >= highest)
    return range(0, step * max(1, math.ceil(highest / step)) + 1, step)
