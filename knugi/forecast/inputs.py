"""Reading from the database what the forecast needs to know."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.db import connection

from knugi.forecast.page_counts import count_pages
from knugi.forecast.simulation.workload import Load, Pool
from knugi.models import Host, Schedule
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
    """By product, the largest first."""
    delays = dict(Host.objects.filter(crawl_delay__gt=0).values_list("pk", "crawl_delay"))
    incremental = {schedule.product_id for schedule in schedules if schedule.product.incremental}
    pools = defaultdict(list)
    for heads in sorted(count_pages(schedules, now), key=lambda heads: (-heads.pages, heads.host)):
        pools[heads.product].append(
            Pool(
                host=heads.host,
                pages=heads.pages - heads.resting if heads.product in incremental else heads.pages,
                crawl_delay=delays.get(heads.host, 0),
                done_today=heads.done,
                waiting=heads.waiting,
                undated=heads.undated,
                dated=heads.pages - heads.undated,
            )
        )
    return pools


def _fewer(pools: list[Pool], interval: int) -> tuple[Pool, ...]:
    kept = pools[:_LARGEST_HOSTS]
    small: list[Pool] = []
    for pool in pools[_LARGEST_HOSTS:]:
        (small if pool.pages * max(interval, pool.crawl_delay) <= HOUR else kept).append(pool)
    if small:
        counts = ("pages", "done_today", "waiting", "undated", "dated")
        kept.append(Pool(None, **{name: sum(getattr(pool, name) for pool in small) for name in counts}))
    return tuple(kept)
