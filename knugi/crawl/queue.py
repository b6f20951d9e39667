"""Putting pages in the queue, and taking them out untried. Call these inside `exclusive()`."""

from collections.abc import Sequence

from django.db import connection
from django.db.models import Count, F, QuerySet, Value

from knugi.crawl.due import longest_unchecked
from knugi.messages import Message
from knugi.models import Host, Page, QueuedPage, Run, Task

_INSERT = "INSERT INTO crawl_queue (page_id, host_id, run_id, rank, failures, crashes, not_before) "
# Manual, hook and spot runs have the ranks from here up to 0, by their size. The others have rank 1.
_FIRST_RANK = -30_000


def enqueue(run: Run, pages: QuerySet[Page], limit: int | None = None) -> int:
    """The longest unchecked first. Returns how many it queued.

    The database copies the rows by itself, so that a large product holds the write lock only briefly.
    """
    if not (count := pages[:limit].count()):
        return 0
    is_urgent = run.trigger in (Task.Trigger.MANUAL, Task.Trigger.HOOK, Task.Trigger.SPOT)
    rank = min(_FIRST_RANK + (run.total or 0) + count, 0) if is_urgent else 1
    ordered = longest_unchecked(pages)[:count]
    Host.objects.filter(pk__in=ordered.values("host")).update(due_at=0)
    rows = ordered.values_list("id", "host", *map(Value, (run.pk, rank, 0, 0, 0)))
    select, values = rows.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(_INSERT + select, values)
    Task.objects.filter(pk=run.pk).update(total=F("total") + count)
    run.refresh_from_db(fields=["total"])
    return count


def postpone(waiting: QuerySet[QueuedPage], reason: Message) -> list[Run]:
    """Leave these pages without a result, so that they stay due. Returns the runs that they were of."""
    counts = _take_out(waiting)
    for run, count in counts.items():
        run.postponed += count
        run.note("untried", reason)
        run.save(update_fields=["postponed", "output"])
        run.log(Message("Pages left for later: %(count)s. %(reason)s", count=count, reason=reason))
    return list(counts)


def skip_recorded(pages: Sequence[Page]) -> None:
    """These pages have just got a result, so they are no longer due, and no longer part of any pass's run."""
    for run, count in _take_out(QueuedPage.objects.filter(page__in=pages, run__trigger=Task.Trigger.CRON)).items():
        run.total = (run.total or 0) - count
        run.note("skipped", Message("It skips the pages that another run has crawled meanwhile."))
        run.save(update_fields=["total", "output"])


def drop_rest(run_id: int) -> None:
    """The run has made all the requests that it may, so its waiting pages are no longer part of it."""
    for run, count in _take_out(QueuedPage.objects.filter(run=run_id)).items():
        Task.objects.filter(pk=run.pk).update(total=F("total") - count)


def _take_out(waiting: QuerySet[QueuedPage]) -> dict[Run, int]:
    """Returns how many pages each run lost."""
    if not (counts := dict(waiting.values_list("run").annotate(Count("pk")))):
        return {}
    waiting.delete()
    return {run: counts[run.pk] for run in Run.objects.filter(pk__in=counts)}
