"""What a month's report says, in no language yet."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Min

from knugi.messages import Refusal
from knugi.models import DailyTotal, Finding, Product
from knugi.monthly_report.breaks import Break, breaks_between
from knugi.monthly_report.months import days_of
from knugi.timing.days import day_span
from knugi.totals.days import daily_totals
from knugi.totals.today import site_findings

MOST_INCIDENTS = 40
MOST_CAUSES = 15


class OpenCause(NamedTuple):
    example: int
    findings: int
    since: datetime


class Listing(NamedTuple):
    """The causes with the most findings, and how many there are in all."""

    shown: list[OpenCause]
    causes: int
    findings: int


@dataclass
class Contents:
    """`before` is the last day of the month before. `totals` has the days since the watch began, up to today."""

    product: Product
    month: date
    made_at: datetime
    totals: list[DailyTotal]
    before: DailyTotal | None
    incidents: list[Break]
    # Errors that were there at a page's first check, and that were fixed in this month.
    repairs: list[Break]
    errors: Listing
    warnings: Listing

    @property
    def is_over(self) -> bool:
        return self.product.schedule.today(self.made_at) > days_of(self.month)[-1]

    @property
    def checked(self) -> Counter[str]:
        """`unknown` counts the days whose results were deleted before they could be counted."""
        counts: Counter[str] = Counter()
        for day in self.totals:
            counts.update(checks=day.checks or 0, spot=day.spot_checks or 0)
            counts.update(days=int(bool(day.checks)), unknown=int(day.checks is None))
        return counts


def gather(product: Product, month: date, now: datetime) -> Contents:
    """Everything is as it stood when the month ended in the product's time zone."""
    schedule, last = product.schedule, days_of(month)[-1]
    if month > schedule.today(now):
        raise Refusal("%(month)s has not begun yet.", month=f"{month:%Y-%m}")
    start, end = day_span(month, schedule.zone)[0], day_span(last, schedule.zone)[1]
    totals = daily_totals(product, month - timedelta(days=1), last, now)
    before = totals.pop(0) if totals and totals[0].day < month else None
    breaks = breaks_between(product, start, end)
    return Contents(
        product,
        month,
        now,
        totals,
        before,
        incidents=[each for each in breaks if not each.from_first_crawl],
        repairs=[each for each in breaks if each.from_first_crawl and each.is_fixed],
        errors=_open_causes(product, Finding.Severity.ERROR, end),
        warnings=_open_causes(product, Finding.Severity.WARNING, end),
    )


def widest(breaks: list[Break]) -> list[Break]:
    """As many as a report lists, in the order in which they were found."""
    shown = sorted(breaks, key=lambda each: -len(each.subjects))[:MOST_INCIDENTS]
    return sorted(shown, key=lambda each: each.found)


def _open_causes(product: Product, severity: str, end: datetime) -> Listing:
    findings = site_findings(product, severity).filter(opened_at__lt=end).open_since(end)
    causes = findings.values_list("code", "key").annotate(example=Min("pk"), n=Count("pk"), since=Min("opened_at"))
    shown = [OpenCause(*row[2:]) for row in causes.order_by("-n", "code", "key")[:MOST_CAUSES]]
    return Listing(shown, causes.count(), findings.count())
