"""Counting the days that have passed since a product's totals were last brought up to date."""

from bisect import bisect_left
from datetime import date, datetime, timedelta

from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import DailyTotal, Product, Result, Run, Task
from knugi.tasks.faults import contained
from knugi.timing.days import day_span
from knugi.totals.replay import deleted_until, replay
from knugi.totals.today import count_now, site_errors

_DAY = timedelta(days=1)
_VALUES = ["is_final", "pages", "unchecked", "indexable", "rich_results", "errors", "checks", "spot_checks"]


def daily_totals(product: Product, first: date, last: date, now: datetime) -> list[DailyTotal]:
    """Those of a span of days, whether or not they have been stored yet. It writes nothing."""
    final = product.daily_totals.filter(is_final=True)
    uncounted = [] if final.filter(day__gte=last).exists() else _uncounted(product, now)
    rows = {row.day: row for row in (*uncounted, *final.filter(day__range=(first, last)))}
    return [rows[day] for day in sorted(rows) if first <= day <= last]


def update_totals(products: QuerySet[Product]) -> None:
    """Store every day up to today. Do so before deleting results."""
    for product in products.select_related("schedule"):
        _store_days(product)


def finish_days(product: Product) -> None:
    """Store the days that are over, unless they are stored already, so that no later change reaches back into them."""
    if not product.daily_totals.filter(is_final=True, day__gte=product.schedule.today(timezone.now()) - _DAY).exists():
        _store_days(product)


def update_totals_daily() -> None:
    """For a pass: each product is counted once in each of its days, whatever becomes of the others."""
    now = timezone.now()
    recent = DailyTotal.objects.filter(day__gte=now.date() - _DAY).exclude(checks=None)
    counted = set(recent.values_list("product", "day"))
    crawled = Product.objects.kept().filter(Exists(Run.objects.filter(product=OuterRef("pk"))))
    for product in crawled.select_related("schedule"):
        with contained(product, Message("Counting the day’s totals")):
            if (product.pk, product.schedule.today(now)) not in counted:
                _store_days(product)


def _store_days(product: Product) -> None:
    rows = _uncounted(product, timezone.now())
    with exclusive():
        if Product.objects.filter(pk=product.pk).exists():
            DailyTotal.objects.bulk_create(
                rows, update_conflicts=True, unique_fields=["product", "day"], update_fields=_VALUES
            )


def _uncounted(product: Product, now: datetime) -> list[DailyTotal]:
    """Unsaved rows from the day after the last final one, or from the product's first crawl, up to today."""
    zone, today = product.schedule.zone, product.schedule.today(now)
    previous = product.daily_totals.filter(is_final=True).order_by("day").last()
    first = previous.day + _DAY if previous else _first_day(product)
    if first is None or first > today:
        return []
    days = [first + _DAY * n for n in range((today - first).days + 1)]
    stored = {row.day: row for row in product.daily_totals.filter(day__gte=first)}
    # Once a day is final, nothing is deleted before it has been counted.
    deleted = None if previous else deleted_until(product)
    unnoted = [day for day in days if day < min(stored, default=today)]
    replayed = replay(product, unnoted, deleted) if unnoted and not previous else {}
    rows = []
    for day, errors in zip(days, open_errors(product, days), strict=True):
        span, noted = day_span(day, zone), stored.get(day)
        row = DailyTotal(product=product, day=day, is_final=day < today, errors=errors)
        if day == today:
            for name, value in count_now(product).items():
                setattr(row, name, value)
        elif day in replayed:
            row.pages, row.indexable = replayed[day]
        elif source := noted or previous:
            row.pages, row.indexable, row.rich_results = source.pages, source.indexable, source.rich_results
            row.unchecked = source.unchecked
        if noted or not deleted or span[0] >= deleted or day == today:
            checks, spot_checks = _checks(product, *span)
            row.checks = max(checks, (noted and noted.checks) or 0)
            row.spot_checks = max(spot_checks, (noted and noted.spot_checks) or 0)
        rows.append(previous := row)
    return rows


def _first_day(product: Product) -> date | None:
    times = (
        product.results.order_by("pk").values_list("checked_at", flat=True).first(),
        product.findings.aggregate(first=Min("opened_at"))["first"],
    )
    days = [product.schedule.today(time) for time in times if time]
    return min([*days, *product.daily_totals.order_by("day").values_list("day", flat=True)[:1]], default=None)


def open_errors(product: Product, days: list[date]) -> list[int]:
    """At the end of each day."""
    ends = [day_span(day, product.schedule.zone)[1] for day in days]
    errors = site_errors(product).open_since(ends[0])
    spans = list(errors.values_list("opened_at", "open_until"))
    opened, ended = sorted(start for start, _ in spans), sorted(end for _, end in spans if end)
    return [bisect_left(opened, end) - bisect_left(ended, end) for end in ends]


def _checks(product: Product, start: datetime, end: datetime) -> tuple[int, int]:
    """Going by the runs of that time spares reading the product's other results."""
    runs = Run.objects.filter(product=product, created_at__lt=end).exclude(finished_at__lt=start)
    counts = Result.objects.filter(run__in=runs, checked_at__gte=start, checked_at__lt=end).aggregate(
        all=Count("pk"), spot=Count("pk", filter=Q(run__in=runs.filter(trigger=Task.Trigger.SPOT)))
    )
    return counts["all"], counts["spot"]
