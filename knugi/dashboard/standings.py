"""How each product stands, read in a fixed number of queries however many there are."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.db.models import Case, F, OuterRef, QuerySet, Subquery, Value, When

from knugi.messages import Message
from knugi.models import DailyTotal, Page, Product, Run, Schedule
from knugi.passes.missed import expected_passes, last_run_day, reported_reasons
from knugi.timing.days import day_span

TREND_DAYS = 30


class Health(NamedTuple):
    """A day's indexable pages and open errors. None is not known."""

    indexable: int | None = None
    errors: int | None = None


@dataclass
class Standing:
    """`recent` pages were checked within `TREND_DAYS`, `today` in the product's own today, and `unchecked` never."""

    product: Product
    pages: int
    recent: int
    today: int
    unchecked: int
    oldest_check: datetime | None
    waiting_since: datetime | None  # when the first page that is still unchecked was added
    seen_well_at: datetime | None  # by a spot check
    is_run_day: bool = False
    next_run: date | None = None
    missed_day: date | None = None
    why_missed: Message | None = None  # known once a pass has reviewed the day
    errors: int = 0
    trend: list[Health] = field(default_factory=list)

    @property
    def checked(self) -> int:
        return self.pages - self.unchecked


def standings(products: QuerySet[Product], now: datetime) -> list[Standing]:
    rows = _count_pages(products, now)
    trends = _trends(products, now)
    for row in rows:
        schedule = row.product.schedule
        row.is_run_day = schedule.enabled and schedule.today(now).day in schedule.days
        row.next_run = _next_run(row, now)
        row.trend = _trend(trends[row.product.pk], schedule.today(now))
    _mark_missed_days(rows, now)
    return rows


def _count_pages(products: QuerySet[Product], now: datetime) -> list[Standing]:
    """Each count is a stretch of one index, and together they read it once."""
    zones = {schedule.timezone: schedule for schedule in Schedule.objects.filter(product__in=products).only("timezone")}
    midnights = [When(schedule__timezone=name, then=Value(s.start_of_today(now))) for name, s in zones.items()]
    since = now - timedelta(days=TREND_DAYS)
    pages = Page.objects.current()
    own = pages.filter(product=OuterRef("pk"))
    rows = products.select_related("schedule").alias(midnight=Case(*midnights, default=Value(now)))
    counted = rows.annotate(
        unchecked=pages.filter(checked_at=None).count_per_product(),
        stale=pages.filter(checked_at__lt=since).count_per_product(),
        earlier=pages.filter(checked_at__gte=since, checked_at__lt=OuterRef("midnight")).count_per_product(),
        today=pages.filter(checked_at__gte=OuterRef("midnight")).count_per_product(),
        seen_well_at=F("spot_state__seen_well_at"),
        oldest=Subquery(own.filter(checked_at__isnull=False).order_by("checked_at").values("checked_at")[:1]),
        waiting_since=Subquery(own.filter(checked_at=None).order_by("checked_at", "pk").values("added_at")[:1]),
    )
    return [
        Standing(
            product=row,
            pages=row.unchecked + row.stale + row.earlier + row.today,
            recent=row.earlier + row.today,
            today=row.today,
            unchecked=row.unchecked,
            oldest_check=row.oldest,
            waiting_since=row.waiting_since,
            seen_well_at=row.seen_well_at,
        )
        for row in counted
    ]


def trend_dates(today: date) -> list[date]:
    return [today - timedelta(days=back) for back in reversed(range(TREND_DAYS))]


def _trends(products: QuerySet[Product], now: datetime) -> defaultdict[int, dict[date, Health]]:
    """With two more days, for products in other time zones."""
    totals = DailyTotal.objects.filter(product__in=products, day__gte=now.date() - timedelta(days=TREND_DAYS + 2))
    trends: defaultdict[int, dict[date, Health]] = defaultdict(dict)
    for product, day, indexable, errors in totals.values_list("product", "day", "indexable", "errors"):
        trends[product][day] = Health(indexable, errors)
    return trends


def _trend(known: dict[date, Health], today: date) -> list[Health]:
    """A day that has not been counted yet stands as the one before it."""
    trend = [Health()]
    for day in trend_dates(today):
        trend.append(known.get(day, trend[-1]))
    return trend[1:]


def combined_trend(rows: list[Standing]) -> list[Health]:
    """Each figure is the sum over the products for which it is known."""
    return [
        Health(*(None if set(values) == {None} else sum(filter(None, values)) for values in zip(*day, strict=True)))
        for day in zip(*(row.trend for row in rows), strict=True)
    ]


def _next_run(row: Standing, now: datetime) -> date | None:
    schedule = row.product.schedule
    today = schedule.today(now)
    goes_on_today = row.is_run_day and row.today < row.pages and expected_passes(schedule, today, now)
    return next((day for day in schedule.next_run_days(now, 2) if day > today or goes_on_today), None)


def _mark_missed_days(rows: list[Standing], now: datetime) -> None:
    """A last run day that brought nothing counts until its pages are crawled, or being crawled.

    One that a pass has reported counts even after the schedule has changed, as long as it has automatic runs.
    """
    busy = set(Run.objects.live().without_spot_checks().values_list("product", flat=True))
    reasons = reported_reasons()
    for row in rows:
        schedule, reported = row.product.schedule, reasons[row.product.pk]
        day = last_run_day(schedule, now) or max(reported, default=None)
        if not (day and row.next_run) or (schedule.last_triggered_date or date.min) >= day or row.product.pk in busy:
            continue
        if _still_waits(row, day, is_reported=day in reported):
            row.missed_day, row.why_missed = day, reported.get(day)


def _still_waits(row: Standing, day: date, *, is_reported: bool) -> bool:
    """Whether pages that were due on that day have had no result since."""
    product, schedule = row.product, row.product.schedule
    # Whether an incremental product had changed pages due takes a look at each page, which only a pass can
    # afford. Without its report, only the pages that were due in any case count.
    fresh_from = day - timedelta(days=product.recheck_days - 1) if product.incremental and not is_reported else day
    is_stale = row.oldest_check and row.oldest_check < day_span(fresh_from, schedule.zone)[0]
    if is_reported:
        return bool(is_stale or (row.waiting_since and schedule.today(row.waiting_since) <= day))
    due_since = schedule.changed_at if is_stale else row.waiting_since
    return bool(due_since and expected_passes(schedule, day, max(due_since, schedule.changed_at)))
