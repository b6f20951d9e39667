"""Putting pages in the queue, and taking them out untried. Call these inside `exclusive()`."""

from collections.abc import Iterable

from django.db import connection
from django.db.models import Count, F, QuerySet

from knugi.crawl.due import Candidate
from knugi.db.bulk import batched
from knugi.messages import Message
from knugi.models import Host, QueuedPage, Run, Task

_INSERT = """
    INSERT INTO crawl_queue (run_id, page_id, host_id, rank, failures, crashes, not_before)
    VALUES (%s, %s, %s, %s, 0, 0, 0)
"""


def enqueue(run: Run, pages: Iterable[Candidate]) -> int:
    rank = 0 if run.trigger in (Task.Trigger.MANUAL, Task.Trigger.HOOK) else 1
    count = 0
    for batch in batched(pages):
        with connection.cursor() as cursor:
            cursor.executemany(_INSERT, [(run.pk, page.page_id, page.host_id, rank) for page in batch])
        Host.objects.filter(pk__in={page.host_id for page in batch}).update(due_at=0)
        count += len(batch)
    Task.objects.filter(pk=run.pk).update(total=F("total") + count)
    run.refresh_from_db(fields=["total"])
    return count


def postpone(waiting: QuerySet[QueuedPage], reason: Message) -> list[Run]:
    """Leave these pages without a result, so that they stay due. Returns the runs that they were of."""
    counts = dict(waiting.values_list("run").annotate(Count("pk")))
    waiting.delete()
    runs = list(Run.objects.filter(pk__in=counts))
    for run in runs:
        run.postponed += counts[run.pk]
        run.save(update_fields=["postponed"])
        run.log(Message("Pages left for later: %(count)s. %(reason)s", count=counts[run.pk], reason=reason))
    return runs
