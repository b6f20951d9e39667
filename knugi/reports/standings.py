"""How each product stands, read in a fixed number of queries however many there are."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.db.models import Case, F, OuterRef, QuerySet, Subquery, Sum, Value, When
from django.utils import timezone

from knugi.messages import Message
from knugi.models import Page, Product, Run, Schedule
from knugi.passes.missed import expected_passes, last_run_day, reported_reasons
from knugi.timing.days import day_span

TREND_DAYS = 30


class Tally(NamedTuple):
    """A day's results, of which `broken` had no final 2xx answer."""

    pages: int = 0
    broken: int = 0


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
    trend: list[Tally] = field(default_factory=list)


def standings(products: QuerySet[Product], now: datetime) -> list[Standing]:
    rows = _count_pages(products, now)
    trends = _trends(products, now)
    for row in rows:
        schedule = row.product.schedule
        row.is_run_day = schedule.enabled and schedule.today(now).day in schedule.days
        row.next_run = _next_run(row, now)
        row.trend = trends[row.product.pk]
    _mark_missed_days(rows, now)
    return rows


def _count_pages(products: QuerySet[Product], now: datetime) -> list[Standing]:
    """Each count is a stretch of one index, and together they read it once."""
    zones = {schedule.timezone: schedule for schedule in Schedule.objects.filter(product__in=products).only("timezone")}
    midnights = [
        When(schedule__timezone=name, then=Value(day_span(s.today(now), s.zone)[0])) for name, s in zones.items()
    ]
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


def trend_dates(now: datetime) -> list[date]:
    return [timezone.localdate(now) - timedelta(days=back) for back in reversed(range(TREND_DAYS))]


def _trends(products: QuerySet[Product], now: datetime) -> defaultdict[int, list[Tally]]:
    """From the runs' counters, by the server's date on which each run began."""
    spans = [day_span(day, timezone.get_current_timezone()) for day in trend_dates(now)]
    place = Case(*(When(created_at__lt=end, then=Value(place)) for place, (_, end) in enumerate(spans)))
    runs = Run.objects.without_spot_checks().filter(
        product__in=products, created_at__gte=spans[0][0], created_at__lt=spans[-1][1]
    )
    trends: defaultdict[int, list[Tally]] = defaultdict(lambda: [Tally()] * TREND_DAYS)
    for product, day, pages, broken in runs.values_list("product", place).annotate(Sum("done"), Sum("broken")):
        trends[product][day] = Tally(pages, broken)
    return trends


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
