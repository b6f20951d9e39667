"""The site's clicks by day, with the days of its incidents and site changes marked. It claims no cause and effect."""

from collections import defaultdict
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from knugi.messages import Message
from knugi.models import Incident, IncidentState, Product
from knugi.models.search_figures import OLD_AFTER
from knugi.monthly_report import client_words
from knugi.monthly_report.changes import without_false_alarms
from knugi.monthly_report.charts import Chart, bar_chart, middles
from knugi.site_changes.reading import by_importance
from knugi.timing.days import day_span
from knugi.totals.today import ABOUT_MONITORING

RECENT_DAYS = 91
# A mark names this many of its day's events.
_NAMED = 3


class Mark(NamedTuple):
    day: date
    x: int
    titles: list[Message]


class ClicksChart(NamedTuple):
    chart: Chart
    incidents: list[Mark]
    site_changes: list[Mark]


def recent_clicks_chart(product: Product) -> ClicksChart | None:
    """Up to today or, where the figures are old, up to their last day."""
    if not (days := list(product.search_days.order_by("-day").values_list("day", flat=True)[:RECENT_DAYS])):
        return None
    today = product.schedule.today(timezone.now())
    last = days[0] if days[0] < today - OLD_AFTER else max(today, days[0])
    return clicks_chart(product, max(days[-1], last - timedelta(days=RECENT_DAYS - 1)), last)


def clicks_chart(product: Product, first: date, last: date) -> ClicksChart | None:
    """None when no day's clicks are known. A day that Google is still counting has a pale bar."""
    rows = product.search_days.filter(day__range=(first, last)).order_by("day")
    days = [first + timedelta(days=offset) for offset in range((last - first).days + 1)]
    if not (chart := bar_chart(days, [(row.day, row.clicks, not row.is_final) for row in rows])):
        return None
    zone, places = product.schedule.zone, middles(days)
    since, until = day_span(first, zone)[0], day_span(last, zone)[1]

    def marks(events: list[tuple[datetime, Message]]) -> list[Mark]:
        titles = defaultdict(list)
        for moment, title in events:
            titles[product.schedule.today(moment)].append(title)
        return [Mark(day, places[day], titles[day][:_NAMED]) for day in sorted(titles)]

    states = IncidentState.objects.as_of(last.replace(day=1)).filter(is_error=True, subjects__gt=0)
    errors = Incident.objects.filter(product=product, from_first_crawl=False, states__in=states)
    errors = errors.filter(found_at__gte=since, found_at__lt=until).exclude(code__in=ABOUT_MONITORING)
    changes = without_false_alarms(product, product.site_changes.filter(seen_at__gte=since, seen_at__lt=until))
    return ClicksChart(
        chart,
        marks([(each.found_at, client_words.title(each)) for each in errors.order_by("-size", "pk")]),
        marks([(each.seen_at, each.headline) for each in by_importance(changes)]),
    )
