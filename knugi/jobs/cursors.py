"""Where an export by cursor starts and ends.

A cursor says which rows have been sent: those whose position is at most its `id`, except the runs that were `live` and
the rows that were `held` back as too recent. Each task keeps its start in its options, and its end in its output.
"""

from datetime import datetime
from operator import itemgetter
from typing import Any

from django.db.models import Max, Min, Q, QuerySet

from knugi.exports.tables import Table
from knugi.models import Finding, Run, Task
from knugi.models.jobs import Job
from knugi.tasks.work import Work

Cursor = dict[str, Any]


def starting_cursors(job: Job, task: Task) -> dict[str, Cursor | None]:
    """Options for a new task. It starts where the last success ended, so a failure never moves the cursor."""
    sent = job.tasks.filter(state=Task.State.SUCCEEDED, product=job.product_id, output__has_key="cursor")
    sent = sent.filter(options__table=task.options["table"]).order_by("id")
    if (last := sent.last()) is None:
        return {"cursor": {"id": 0, "live": []}}
    replaced = sent.filter(options__result_url=task.options["result_url"])
    if "{date}" in job.options["result_url"] and (dated := replaced.last()):
        # That date's file must keep its rows. Only the newest file can also take what has come since.
        return {"cursor": dated.options["cursor"], "cursor_end": None if dated == last else dated.output["cursor"]}
    if task.options.get("replay"):
        # The file gets the rows of that time again, and all later ones, so it loses none of those that it holds.
        original = job.tasks.filter(scheduled_at=task.scheduled_at).earliest("id")
        if first := replaced.filter(pk__gte=original.pk).first():
            starts = first.options["cursor"], replaced.latest("id").options["cursor"]
            return {"cursor": min(starts, key=itemgetter("id"))}
    return {"cursor": last.output["cursor"]}


def rows_to_send(work: Work, table: Table, since: datetime | None, until: datetime | None) -> QuerySet[Any]:
    task = work.task
    start, rows = task.options["cursor"], table.select(task.product, since)
    if since and table.model is Finding and start["id"]:
        # A range such as "7 days ago" moves on past findings that were sent as open.
        rows |= table.select(task.product).filter(revision__isnull=False)
    unsent = rows.filter(_unsent(table, start))
    end = task.options.get("cursor_end")
    if end is None:
        end = task.output["cursor"] = _end(work, table, unsent, until)
    return unsent.exclude(_unsent(table, end))


def _end(work: Work, table: Table, unsent: QuerySet[Any], until: datetime | None) -> Cursor:
    """Rows are inserted in exclusive transactions, so inside one no lower id can still be on its way."""
    with work.transaction():
        newest = table.model.objects.aggregate(id=Max(table.position, default=work.task.options["cursor"]["id"]))["id"]
        live = list(Run.objects.live().values_list("pk", flat=True)) if table.model is Run else []
    end = {"id": newest, "live": live}
    if until:
        too_recent = unsent.filter(Q((f"{table.time_field}__gte", until))).exclude(table.after(newest))
        first = too_recent.aggregate(first_id=Min(table.position), time=Min(table.time_field))
        if first["time"]:
            end["held"] = {"id": first["first_id"], "time": first["time"].isoformat()}
    return end


def _unsent(table: Table, cursor: Cursor) -> Q:
    unsent = table.after(cursor["id"]) | Q(pk__in=cursor["live"])
    if held := cursor.get("held"):
        unsent |= Q((f"{table.time_field}__gte", datetime.fromisoformat(held["time"]))) & table.after(held["id"] - 1)
    return unsent
