"""Reading from the database what the forecast needs to know."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime

from django.db import connection
from django.db.models import Count, QuerySet

from knugi.crawl.due import wanted_pages
from knugi.models import Host, Page, QueuedPage, Schedule
from knugi.models.bulk import batched
from knugi.timing.days import day_span
from knugi.timing.forecast_loads import Load, Pool
from knugi.timing.shares import HOUR

# A list of links may name thousands of hosts. Past a product's largest, those done within an hour count as one.
_LARGEST_HOSTS = 8

_FETCH_TIMES = """
    SELECT latest.product_id, (
        SELECT AVG(elapsed_ms) FROM (SELECT elapsed_ms FROM crawl_results WHERE run_id = latest.id LIMIT 100) sample
    )
    FROM (SELECT product_id, MAX(id) AS id FROM tasks WHERE kind = 'crawl' AND done > 0 GROUP BY product_id) latest
"""


def read_loads(schedules: Sequence[Schedule], now: datetime) -> list[Load]:
    """A load for each of these schedules that is on and has run days."""
    schedules = [schedule for schedule in schedules if schedule.enabled and schedule.days]
    pools = _pools(schedules, now)
    with connection.cursor() as cursor:
        cursor.execute(_FETCH_TIMES)
        fetch_ms = dict(cursor.fetchall())
    return [
        Load(
            product=schedule.product_id,
            pools=_fewer(pools[schedule.product_id], schedule.interval_seconds),
            days=frozenset(schedule.days),
            zone=schedule.zone,
            interval=schedule.interval_seconds,
            priority=schedule.priority,
            hours=(schedule.hours_from, schedule.hours_until),
            recheck_days=schedule.product.recheck_days if schedule.product.incremental else None,
            fetch_seconds=float(fetch_ms.get(schedule.product_id) or 0) / 1000,
        )
        for schedule in schedules
    ]


def _pools(schedules: list[Schedule], now: datetime) -> defaultdict[int, list[Pool]]:
    pages = Page.objects.current()
    incremental = [schedule for schedule in schedules if schedule.product.incremental]
    totals = _tally(pages.filter(product__in=[schedule.product_id for schedule in schedules]))
    dated = _tally(pages.filter(product__in=[schedule.product_id for schedule in incremental]).exclude(lastmod=None))
    waiting = _tally(pages.filter(pk__in=QueuedPage.objects.values("page")))
    wanted = _tally(*(_wanted_next(schedule, now) for schedule in incremental))
    done = _tally(*(_done_today(schedule, now) for schedule in schedules if schedule.today(now).day in schedule.days))
    delays = dict(Host.objects.filter(crawl_delay__gt=0).values_list("pk", "crawl_delay"))
    selective = {schedule.product_id for schedule in incremental}
    pools = defaultdict(list)
    for key, total in totals.most_common():
        product, host = key
        pools[product].append(
            Pool(
                host=host,
                pages=wanted[key] if product in selective else total,
                crawl_delay=delays.get(host, 0),
                done_today=done[key],
                waiting=waiting[key],
                undated=total - dated[key],
                dated=dated[key],
            )
        )
    return pools


def _wanted_next(schedule: Schedule, now: datetime) -> QuerySet[Page]:
    """If that run day has begun, the pages that it has dealt with belong to it too."""
    day = schedule.next_run_days(now, 1)[0]
    return wanted_pages(schedule, day_span(day, schedule.zone)[0]) | _checked_on(schedule, day)


def _done_today(schedule: Schedule, now: datetime) -> QuerySet[Page]:
    return _checked_on(schedule, schedule.today(now)).exclude(pk__in=QueuedPage.objects.values("page"))


def _checked_on(schedule: Schedule, day: date) -> QuerySet[Page]:
    start, end = day_span(day, schedule.zone)
    return Page.objects.filter(product=schedule.product_id, checked_at__gte=start, checked_at__lt=end).current()


def _tally(*sets: QuerySet[Page]) -> Counter[tuple[int, int]]:
    """Pages by product and host, in one query for every few hundred sets."""
    counts: Counter[tuple[int, int]] = Counter()
    for first, *rest in batched((each.values_list("product", "host").annotate(n=Count("*")) for each in sets), 400):
        counts.update({(product, host): n for product, host, n in first.union(*rest, all=True)})
    return counts


def _fewer(pools: list[Pool], interval: int) -> tuple[Pool, ...]:
    kept = pools[:_LARGEST_HOSTS]
    small: list[Pool] = []
    for pool in pools[_LARGEST_HOSTS:]:
        (small if pool.pages * max(interval, pool.crawl_delay) <= HOUR else kept).append(pool)
    if small:
        counts = ("pages", "done_today", "waiting", "undated", "dated")
        kept.append(Pool(None, **{name: sum(getattr(pool, name) for pool in small) for name in counts}))
    return tuple(kept)
