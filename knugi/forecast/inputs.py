"""Reading from the database what the forecast needs to know."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Count, Q

from knugi.crawl.due import may_have_changed, stale_before
from knugi.forecast.simulation.workload import HostPages, ScheduledProduct
from knugi.forecast.spot_checked import read_orders
from knugi.models import Host, Page, QueuedPage, Schedule, SpotState
from knugi.spot_checks.limits import fits_beside_a_run_day
from knugi.timing.days import day_span
from knugi.timing.shares import HOUR

# A list of links may name thousands of hosts. Past a product's largest, those done within an hour count as one.
_LARGEST_HOSTS = 8

_FETCH_TIMES = """
    SELECT latest.product_id, (
        SELECT AVG(elapsed_ms) FROM (SELECT elapsed_ms FROM crawl_results WHERE run_id = latest.id LIMIT 100) sample
    )
    FROM (SELECT product_id, MAX(id) AS id FROM tasks WHERE kind = 'crawl' AND done > 0 GROUP BY product_id) latest
"""


def read_products(schedules: Sequence[Schedule], now: datetime) -> list[ScheduledProduct]:
    """The products of those of these schedules that are on, and have run days or are in their first crawl."""
    schedules = [schedule for schedule in schedules if schedule.has_automatic_runs]
    states = SpotState.objects.in_bulk()
    spot_checked = {
        each.product_id: (each, states.get(each.product_id) or SpotState())
        for each in schedules
        if each.spot_checks and fits_beside_a_run_day(each.interval_seconds)
    }
    hosts = defaultdict(list)
    for (begins, ends, stale), ids in _by_next_run_day(schedules, now).items():
        done = Q(checked_at__gte=begins, checked_at__lt=ends)
        wanted = may_have_changed(stale) | done if stale else None
        for product, pages in _count_pages(ids, begins, ends, wanted):
            hosts[product].append(pages)
        for product in spot_checked.keys() & ids & hosts.keys():
            hosts[product] = _with_orders(hosts[product], *spot_checked[product], wanted)
    with connection.cursor() as cursor:
        cursor.execute(_FETCH_TIMES)
        fetch_ms = dict(cursor.fetchall())
    spot_requests = {product: state.requests for product, (_, state) in spot_checked.items()}
    return [
        replace(
            scheduled_product(schedule, schedule.product_id),
            hosts=_merge_small(hosts[schedule.product_id], schedule.interval_seconds),
            in_first_crawl=schedule.in_first_crawl and any(each.unread for each in hosts[schedule.product_id]),
            fetch_seconds=_beside_spot_checks(
                float(fetch_ms.get(schedule.product_id) or 0) / 1000,
                schedule.interval_seconds,
                spot_requests.get(schedule.product_id, 0),
            ),
        )
        for schedule in schedules
    ]


def scheduled_product(schedule: Schedule, product_id: int) -> ScheduledProduct:
    """What its settings alone tell, without its pages."""
    return ScheduledProduct(
        id=product_id,
        hosts=(),
        days=frozenset(schedule.days),
        zone=schedule.zone,
        interval=schedule.interval_seconds,
        priority=schedule.priority,
        hours=(schedule.hours_from, schedule.hours_until),
        recheck_days=schedule.product.recheck_days if schedule.product.incremental else None,
    )


def _beside_spot_checks(fetch_seconds: float, interval: int, requests: int) -> float:
    """A page's time, with its part of the time that the hourly spot check takes. That is half the hour at most."""
    turn = fetch_seconds + interval
    taken = min(requests * turn / HOUR, 0.5)
    return fetch_seconds + turn * taken / (1 - taken)


def _with_orders(hosts: list[HostPages], schedule: Schedule, state: SpotState, wanted: Q | None) -> list[HostPages]:
    wait = max(schedule.interval_seconds, *(each.crawl_delay for each in hosts))
    orders = read_orders(schedule.product, state, wait, wanted)
    return [replace(each, order=orders.get(each.host)) for each in hosts]


def _by_next_run_day(
    schedules: list[Schedule], now: datetime
) -> dict[tuple[datetime, datetime, datetime | None], list[int]]:
    """Products that one query can count: by that day's start and end and, if incremental, by `stale_before`."""
    products = defaultdict(list)
    for schedule in schedules:
        begins, ends = day_span(next(iter(schedule.next_run_days(now, 1)), schedule.today(now)), schedule.zone)
        stale = stale_before(schedule, begins) if schedule.product.incremental else None
        products[begins, ends, stale].append(schedule.product_id)
    return products


def _count_pages(
    products: list[int], begins: datetime, ends: datetime, wanted: Q | None
) -> Iterator[tuple[int, HostPages]]:
    done = Q(checked_at__gte=begins, checked_at__lt=ends)
    counts = (
        Page.objects.current()
        .filter(product__in=products)
        .values_list("product", "host")
        .annotate(
            total=Count("host"),
            wanted=Count("host", filter=wanted),
            done=Count("host", filter=done),
            dated=Count("lastmod"),
            unread=Count("host", filter=Q(checked_at=None)),
        )
    )
    # Only the counts mention the page, or SQLite would walk every page and look it up in the queue.
    current, checked = Q(page__retired=False), Q(page__checked_at__gte=begins, page__checked_at__lt=ends)
    queue = (
        QueuedPage.objects.filter(run__product__in=products)
        .values_list("run__product", "host")
        .annotate(
            waiting=Count("page", distinct=True, filter=current),
            again=Count("page", distinct=True, filter=current & checked),
        )
    )
    queued = {(product, host): (waiting, again) for product, host, waiting, again in queue}
    delays = dict(Host.objects.filter(crawl_delay__gt=0).values_list("pk", "crawl_delay"))
    for product, host, total, pages, done_today, dated, unread in counts:
        waiting, again = queued.get((product, host), (0, 0))
        delay = delays.get(host, 0)
        yield product, HostPages(host, pages, delay, done_today - again, waiting, total - dated, dated, unread)


def _merge_small(hosts: list[HostPages], interval: int) -> tuple[HostPages, ...]:
    hosts = sorted(hosts, key=lambda each: (-each.undated - each.dated, each.host))
    kept = hosts[:_LARGEST_HOSTS]
    small: list[HostPages] = []
    for each in hosts[_LARGEST_HOSTS:]:
        (small if each.pages * max(interval, each.crawl_delay) <= HOUR else kept).append(each)
    if small:
        counts = ("pages", "done_today", "waiting", "undated", "dated", "unread")
        sums: dict[str, Any] = {name: sum(getattr(each, name) for each in small) for name in counts}
        kept.append(HostPages(None, **sums))
    return tuple(kept)
