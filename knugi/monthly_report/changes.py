"""What changed on a site in a month. Once the month has ended this is stored, and stays as it was."""

from datetime import date, datetime
from typing import Any

from django.db.models import F, Prefetch, QuerySet
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.findings.wording.differences import bears_on
from knugi.models import Change, Product, SiteChange, SiteChangeItem, SiteChangePage
from knugi.models.site_changes import ReportedChanges
from knugi.monthly_report.months import days_of
from knugi.site_changes.reading import by_importance, in_words
from knugi.site_changes.sightings import sightings_in
from knugi.timing.days import day_span

MOST_SITE_CHANGES = 15


def changes_in(product: Product, month: date, now: datetime) -> ReportedChanges:
    """The most important site changes, in the order in which they were seen, without what was a false alarm."""
    zone = product.schedule.zone
    start, end = day_span(month, zone)[0], day_span(days_of(month)[-1], zone)[1]
    site_changes = product.site_changes.filter(seen_at__gte=start, seen_at__lt=end)
    if not (changes := ReportedChanges.objects.filter(product=product, month=month).first()):
        told = by_importance(site_changes)
        shown = sorted(told[:MOST_SITE_CHANGES], key=lambda each: each.seen_at)
        listed = [[each.seen_at.isoformat(), [line.dump() for line in each.lines]] for each in shown]
        changes = ReportedChanges(product=product, month=month, listed=listed, count=len(told))
        if now >= end:
            with exclusive():
                ReportedChanges.objects.bulk_create([changes], ignore_conflicts=True)
    if false_items := _false_items(product, site_changes):
        _leave_out(changes, site_changes.filter(items__in=false_items).distinct())
    return changes


def without_false_alarms(product: Product, site_changes: QuerySet[SiteChange]) -> QuerySet[SiteChange]:
    """For `in_words`, which then lacks the false items, and the site changes that have no other."""
    real = SiteChangeItem.objects.exclude(pk__in=_false_items(product, site_changes))
    return site_changes.prefetch_related(Prefetch("items", real))


def _false_items(product: Product, site_changes: QuerySet[SiteChange]) -> list[int]:
    """The ids of the items that, on each of their pages, are the very change for which a false alarm was raised."""
    hit = SiteChangePage.objects.filter(item__site_change__in=site_changes)
    alarms = product.findings.filter(false_alarm=True, page__in=hit.values("page"))
    raised = Change.objects.filter(page__findings__in=alarms, seen_at=F("page__findings__opened_at"))
    rows = raised.values_list("pk", "field", "page__findings__code", "page__findings__key")
    bearing = {pk for pk, field, code, key in rows if bears_on(code, key, field)}
    if not bearing:
        return []
    seen = sightings_in(Change.objects.filter(pk__in=raised.values("pk")))
    false = {(each.page, each.seen_at, *each.item.key) for each in seen if each.change in bearing}
    is_false: dict[int, bool] = {}
    for item, *sighting in hit.values_list("item", "page", "seen_at", "item__field", "item__verb", "item__value"):
        is_false[item] = is_false.get(item, True) and tuple(sighting) in false
    return [item for item in is_false if is_false[item]]


def _leave_out(changes: ReportedChanges, affected: QuerySet[SiteChange]) -> None:
    """Word these again. The stored row stays as it is, so that a false alarm can be taken back."""
    lines: dict[str, list[Any]] = {each.seen_at.isoformat(): [] for each in affected}
    for each in in_words(without_false_alarms(changes.product, affected)):
        lines[each.seen_at.isoformat()] = [line.dump() for line in each.lines]
    listed = [[seen, words] for seen, stored in changes.listed if (words := lines.get(seen, stored))]
    changes.listed, changes.count = listed, changes.count - len(changes.listed) + len(listed)


def keep_reported(site_changes: QuerySet[SiteChange]) -> None:
    """Call this before these are deleted. Their false alarms are then left out for good."""
    rows = site_changes.select_related("product__schedule")
    for product, month in {(each.product, each.product.schedule.today(each.seen_at).replace(day=1)) for each in rows}:
        changes = changes_in(product, month, timezone.now())
        with exclusive():
            stored = ReportedChanges.objects.filter(product=product, month=month)
            stored.update(listed=changes.listed, count=changes.count)
