"""Small charts as inline SVG. Their colours come from the stylesheet."""

from collections.abc import Sequence

from django import template
from django.utils.html import format_html
from django.utils.translation import gettext as _

from knugi.reports.standings import Tally

register = template.Library()

_STEP, _BAR, _HEIGHT = 4, 3, 100
# One failed page among thousands must still show.
_LOWEST = 5


@register.simple_tag
def trend_chart(days: Sequence[Tally]) -> str:
    """A bar for each day's pages, with the failed ones at its foot."""
    pages, broken = [day.pages for day in days], [day.broken for day in days]
    label = _("Pages crawled in the last %(days)s days: %(pages)s. Failed: %(broken)s.") % {
        "days": len(days),
        "pages": f"{sum(pages):,}",
        "broken": f"{sum(broken):,}",
    }
    return format_html(
        '<svg class="trend" viewBox="0 0 {} {}" preserveAspectRatio="none" role="img"><title>{}</title>'
        '<path class="idle" d="{}"/><path class="crawled" d="{}"/><path class="failed" d="{}"/></svg>',
        len(days) * _STEP - (_STEP - _BAR),
        _HEIGHT,
        label,
        _bars([1] * len(days), 1),
        _bars(pages, max(pages)),
        _bars(broken, max(pages)),
    )


def _bars(values: list[int], top: int) -> str:
    return "".join(
        f"M{place * _STEP} {_HEIGHT}h{_BAR}v-{max(_LOWEST, value * _HEIGHT // top)}h-{_BAR}z"
        for place, value in enumerate(values)
        if value
    )


@register.filter
def percent_of(part: int, whole: int) -> str:
    """Rounded down, so that 100 means all. 0 means none."""
    return str(100 * part // whole or "<1") if part else "0"
