"""Small charts as inline SVG. Their colours come from the stylesheet."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.translation import gettext as _

from knugi.dashboard.standings import Health
from knugi.models import Product, SearchFigures
from knugi.monthly_report.months import days_of
from knugi.search_console.chart import clicks_chart

register = template.Library()

_STEP, _BAR, _HEIGHT = 4, 3, 100
# One error among thousands must still show.
_LOWEST = 5


@register.simple_tag
def trend_chart(days: Sequence[Health], figure: str) -> str:
    """A bar for each day's "indexable" or "errors". A day that is not known stays blank."""
    values = [getattr(day, figure) for day in days]
    known = [value for value in values if value is not None]
    if not known:
        label = _("No figures yet")
    elif figure == "errors":
        label = _("Open errors: %(now)s now, and between %(low)s and %(high)s in the last 30 days.")
    else:
        label = _("Indexable pages: %(now)s now, and between %(low)s and %(high)s in the last 30 days.")
    if known:
        label %= {"now": f"{known[-1]:,}", "low": f"{min(known):,}", "high": f"{max(known):,}"}
    return format_html(
        '<svg class="trend" viewBox="0 0 {} {}" preserveAspectRatio="none" role="img"><title>{}</title>'
        '<path class="known" d="{}"/><path class="{}" d="{}"/></svg>',
        len(days) * _STEP - (_STEP - _BAR),
        _HEIGHT,
        label,
        _bars([value is not None for value in values], 1),
        figure,
        _bars(values, max(known, default=0)),
    )


def _bars(values: Sequence[int | None], top: int) -> str:
    return "".join(
        f"M{place * _STEP} {_HEIGHT}h{_BAR}v-{max(_LOWEST, value * _HEIGHT // top)}h-{_BAR}z"
        for place, value in enumerate(values)
        if value
    )


@register.inclusion_tag("knugi/clicks/figures.html")
def search_figures(product: Product) -> dict[str, Any]:
    """The total and the period of its clicks, if it has any figures."""
    return {"figures": SearchFigures.of(product)}


@register.inclusion_tag("knugi/clicks/month.html")
def clicks_of_month(product: Product, month: date) -> dict[str, Any]:
    """The report's section on clicks, if any of the month's are known."""
    return {"clicks": clicks_chart(product, month, days_of(month)[-1])}


@register.filter
def percent_of(part: int, whole: int) -> str:
    """Rounded down, so that 100 means all. 0 means none."""
    return str(100 * part // whole or "<1") if part else "0"
