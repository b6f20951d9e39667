"""The geometry of a bar chart of some days."""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from django.utils.formats import date_format

from knugi.models import DailyTotal
from knugi.monthly_report.months import days_of

# The plot's edges in the template's viewBox.
_LEFT, _RIGHT, _TOP, _BOTTOM = 50, 670, 8, 108
# One error among thousands must still show, and a known zero must differ from a day that is not known.
_LOWEST, _ZERO = 3, 1
_WIDEST_BAR = 14


class Bar(NamedTuple):
    day: date
    value: int
    x: int
    y: int
    height: int
    # It repeats an earlier day's figure, or is not final.
    is_pale: bool


class Chart(NamedTuple):
    """`levels` and `dates` label the axes, each with its coordinate."""

    bars: list[Bar]
    levels: list[tuple[int, int]]
    dates: list[tuple[int | str, int]]
    bar_width: int

    @property
    def has_pale_bars(self) -> bool:
        return any(bar.is_pale for bar in self.bars)


def chart(month: date, totals: list[DailyTotal], field: str) -> Chart | None:
    """A day whose figure is not known has no bar. None when no day has one."""
    known = [(row.day, value, row.checks == 0) for row in totals if (value := getattr(row, field)) is not None]
    return bar_chart(days_of(month), known)


def bar_chart(days: Sequence[date], known: Sequence[tuple[date, int, bool]]) -> Chart | None:
    """`known` has, for some of the days, the figure and whether its bar is pale."""
    if not known:
        return None
    places = middles(days)
    width = min(_WIDEST_BAR, round(0.7 * (_RIGHT - _LEFT) / len(days)))
    levels = _levels(max(value for _day, value, _is_pale in known))
    scale = (_BOTTOM - _TOP) / levels[-1]
    bars = []
    for day, value, is_pale in known:
        height = max(_LOWEST, round(value * scale)) if value else _ZERO
        bars.append(Bar(day, value, places[day] - width // 2, _BOTTOM - height, height, is_pale))
    dates: list[tuple[int | str, int]]
    if days[0].month == days[-1].month:
        dates = [(day.day, places[day]) for day in days if day.day == 1 or day.day % 5 == 0]
    else:
        dates = [
            (date_format(day, "MONTH_DAY_FORMAT"), places[day]) for day in days[len(days) // 8 :: len(days) // 4 + 1]
        ]
    return Chart(bars, [(level, round(_BOTTOM - level * scale)) for level in levels], dates, width)


def middles(days: Sequence[date]) -> dict[date, int]:
    return {day: round(_LEFT + (place + 0.5) * (_RIGHT - _LEFT) / len(days)) for place, day in enumerate(days)}


def _levels(highest: int) -> range:
    """Round numbers from zero, in at most four steps, of which the last is not below `highest`."""
    unit = 10 ** max(0, len(str(highest)) - 2)
    step = next(unit * factor for factor in (1, 2, 5, 10, 20, 50) if unit * factor * 4 >= highest)
    return range(0, step * max(1, math.ceil(highest / step)) + 1, step)
