"""Counting the pages of each product on each host, for its next run day, in one reading of one index."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Q

from knugi.crawl.due import stale_before
from knugi.db.bulk import batched
from knugi.db.scanning import scanning
from knugi.models import QueuedPage, Schedule
from knugi.models.pages import LASTMOD_STATE, LASTMOD_STATES, UNCHANGED, UNDATED
from knugi.timing.days import day_span

_WHEN_CHECKED = {
    "never": "checked_at IS NULL",
    "stale": "checked_at < stale",
    "lately": "checked_at >= stale AND checked_at < begins",
    "that day": "checked_at >= begins AND checked_at < ends",
    "later": "checked_at >= ends",
}
_CELLS = [(state, when) for state in LASTMOD_STATES for when in _WHEN_CHECKED]
_OWN = "FROM pages WHERE NOT retired AND product_id = product"
_COUNTS = ", ".join(
    f"(SELECT COUNT(*) {_OWN} AND host_id = host AND {LASTMOD_STATE} = {state} AND {_WHEN_CHECKED[when]})"
    for state, when in _CELLS
)
# It hops from host to host and counts stretches of the index, which is three times as quick as GROUP BY.
_CENSUS = f"""
    WITH RECURSIVE days (product, stale, begins, ends) AS (VALUES {{days}}),
    pools (product, host) AS (
        SELECT product, (SELECT MIN(host_id) {_OWN}) FROM days
        UNION ALL
        SELECT product, (SELECT MIN(host_id) {_OWN} AND host_id > host) FROM pools WHERE host IS NOT NULL
    )
    SELECT product, host, {_COUNTS} FROM pools JOIN days USING (product) WHERE host IS NOT NULL
"""


class PageCount(NamedTuple):
    """`resting` pages are those that incremental crawling passes over. `done` ones have had their turn that day."""

    product: int
    host: int
    pages: int
    undated: int
    resting: int
    done: int
    waiting: int


def count_pages(schedules: Sequence[Schedule], now: datetime) -> Iterator[PageCount]:
    """Each schedule must have a next run day."""
    spans = {each: day_span(each.next_run_days(now, 1)[0], each.zone) for each in schedules}
    queued = _queued(spans)
    for batch in batched(spans.items(), 200):
        values: list[Any] = []
        for schedule, (begins, ends) in batch:
            times = stale_before(schedule, begins), begins, ends
            values += [schedule.product_id, *map(connection.ops.adapt_datetimefield_value, times)]
        with scanning(), connection.cursor() as cursor:
            cursor.execute(_CENSUS.format(days=", ".join(["(%s, %s, %s, %s)"] * len(batch))), values)
            rows = cursor.fetchall()
        for product, host, *counts in rows:
            cells = dict(zip(_CELLS, counts, strict=True))
            waiting, once_more = queued.get((product, host), (0, 0))
            yield PageCount(
                product,
                host,
                pages=sum(counts),
                undated=sum(cells[UNDATED, when] for when in _WHEN_CHECKED),
                resting=sum(cells[UNCHANGED, when] for when in ("never", "lately", "later")),
                done=sum(cells[state, "that day"] for state in LASTMOD_STATES) - once_more,
                waiting=waiting,
            )


def _queued(spans: dict[Schedule, tuple[datetime, datetime]]) -> dict[tuple[int, int], tuple[int, int]]:
    """By product and host: the pages in the queue, and those of them that were checked in the span already."""
    products = defaultdict(list)
    for schedule, span in spans.items():
        products[span].append(schedule.product_id)
    checked = Q()
    for (begins, ends), ids in products.items():
        checked |= Q(page__product__in=ids, page__checked_at__gte=begins, page__checked_at__lt=ends)
    # Nothing but the counts mentions the page, or SQLite would walk every page and look it up in the queue.
    current = Q(page__retired=False)
    counted = QueuedPage.objects.values_list("run__product", "host").annotate(
        pages=Count("page", distinct=True, filter=current), again=Count("page", distinct=True, filter=current & checked)
    )
    return {(product, host): (pages, again) for product, host, pages, again in counted}
