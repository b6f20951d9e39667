"""Which pages are due, and in which order."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import F, Q, QuerySet

from knugi.models import Finding, Page, QueuedPage, Schedule
from knugi.timing.days import day_span

_BATCH = 1000


class Candidate(NamedTuple):
    page_id: int
    host_id: int
    url: str


def stale_before(schedule: Schedule, now: datetime) -> datetime:
    """Incremental crawling checks an unchanged page again when its last check is older than this."""
    return day_span(schedule.today(now) - timedelta(days=schedule.product.recheck_days - 1), schedule.zone)[0]


def may_have_changed(stale: datetime) -> Q:
    """The pages that incremental crawling takes. `stale` comes from `stale_before`."""
    edited = Q(good_at=None) | Q(lastmod=None) | Q(lastmod__gt=F("good_at"))
    # Only a crawl can see that an error has been mended, which seldom moves a `lastmod`.
    broken = Q(pk__in=Finding.objects.open_errors().exclude(page=None).values("page"))
    return edited | broken | Q(checked_at__lt=stale)


def wanted_pages(schedule: Schedule, now: datetime) -> QuerySet[Page]:
    """The pages that a run day is for: all current ones or, crawling incrementally, those that may have changed."""
    pages = Page.objects.filter(product=schedule.product).current()
    return pages.filter(may_have_changed(stale_before(schedule, now))) if schedule.product.incremental else pages


def due_pages(schedule: Schedule, now: datetime) -> list[QuerySet[Page]]:
    """The pages without a result today and not in the queue, as stretches of the index to walk one after another."""
    start, end = day_span(schedule.today(now), schedule.zone)
    pages = wanted_pages(schedule, now).exclude(pk__in=QueuedPage.objects.values("page"))
    if schedule.is_first_crawl_day(now):
        return [pages.filter(checked_at=None)]
    # The last stretch holds pages only after a clock was wrong. They must not wait for that date to come.
    return [pages.filter(checked_at=None), pages.filter(checked_at__lt=start), pages.filter(checked_at__gte=end)]


def still_due(schedule: Schedule, now: datetime, ids: list[int]) -> set[int]:
    return {
        pk for stretch in due_pages(schedule, now) for pk in stretch.filter(pk__in=ids).values_list("pk", flat=True)
    }


def count_due(schedule: Schedule, now: datetime) -> int:
    return sum(stretch.count() for stretch in due_pages(schedule, now))


def longest_unchecked(pages: QuerySet[Page]) -> QuerySet[Page]:
    """In the order of crawling: the never crawled first, then the longest unchecked."""
    return pages.order_by(F("checked_at").asc(nulls_first=True), "id")


def in_order(
    stretches: list[QuerySet[Page]], about: int | None = None, skip_hosts: Collection[int] = ()
) -> Iterator[Candidate]:
    """The longest unchecked first. `about` is how many the caller expects to take.

    Each batch is a query of its own, so between pages the caller may write, or add to `skip_hosts`.
    """
    size = min(about or _BATCH, _BATCH)
    for stretch in stretches:
        rest = stretch
        while True:
            ordered = rest.exclude(host__in=skip_hosts).order_by("checked_at", "id")
            rows = list(ordered.values_list("id", "host", "url", "checked_at")[:size])
            yield from (Candidate(page, host, url) for page, host, url, _ in rows if host not in skip_hosts)
            if len(rows) < size:
                break
            size, (last, _, _, checked_at) = _BATCH, rows[-1]
            if checked_at is None:
                rest = stretch.filter(pk__gt=last)
            else:
                rest = stretch.filter(Q(checked_at__gt=checked_at) | Q(pk__gt=last), checked_at__gte=checked_at)
