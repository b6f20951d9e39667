"""What changed on a site in a month. Once the month has ended this is stored, and stays as it was."""

from datetime import date, datetime

from django.db.models import QuerySet
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.models import Product, SiteChange
from knugi.models.site_changes import ReportedChanges
from knugi.monthly_report.months import days_of
from knugi.site_changes.reading import by_importance
from knugi.timing.days import day_span

MOST_SITE_CHANGES = 15


def changes_in(product: Product, month: date, now: datetime) -> ReportedChanges:
    """The most important site changes, in the order in which they were seen."""
    if stored := ReportedChanges.objects.filter(product=product, month=month).first():
        return stored
    zone = product.schedule.zone
    start, end = day_span(month, zone)[0], day_span(days_of(month)[-1], zone)[1]
    told = by_importance(product.site_changes.filter(seen_at__gte=start, seen_at__lt=end))
    shown = sorted(told[:MOST_SITE_CHANGES], key=lambda each: each.seen_at)
    listed = [[each.seen_at.isoformat(), [line.dump() for line in each.lines]] for each in shown]
    changes = ReportedChanges(product=product, month=month, listed=listed, count=len(told))
    if now >= end:
        with exclusive():
            ReportedChanges.objects.bulk_create([changes], ignore_conflicts=True)
    return changes


def keep_reported(site_changes: QuerySet[SiteChange]) -> None:
    """Call this before these are deleted."""
    rows = site_changes.select_related("product__schedule")
    for product, month in {(each.product, each.product.schedule.today(each.seen_at).replace(day=1)) for each in rows}:
        changes_in(product, month, timezone.now())
