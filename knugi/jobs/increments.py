"""Where an incremental export starts and ends, and which file it writes.

A cursor says which rows have been sent: those whose position is at most its `id`, except the runs that were `live` and
the rows that were `held` back as too recent. Each task keeps its start in its options, and its end in its output.

A window is a span of time, which each task keeps in its options. A finding's change has a revision but no time, so the
task also keeps in its output the revisions from and to which it has sent.
"""

from datetime import datetime
from operator import itemgetter
from typing import Any

from django.db.models import Max, Min, Q, QuerySet

from knugi.exports.tables import Table
from knugi.exports.writers import format_of
from knugi.models import Finding, Run, Task
from knugi.models.jobs import Job
from knugi.tasks.work import Work

Cursor = dict[str, Any]

# A scheduled task that failed is replayed. A run by hand that failed leaves its span to the next task.
_TAKES_ITS_SPAN = Q(by_hand=False) | Q(state=Task.State.SUCCEEDED)


def plan_increment(job: Job, task: Task) -> None:
    """Settle a new task's rows and its file, in its options."""
    earlier = job.tasks.filter(product=job.product_id, options__table=task.options["table"]).exclude(pk=task.pk)
    earlier = earlier.order_by("id")
    written = earlier.filter(state=Task.State.SUCCEEDED)
    by_cursor, by_date = task.options["incremental"] == "cursor", _is_named_by_date(job)
    original = _name_the_days_file(task, written, by_cursor=by_cursor) if by_date else None
    if not by_cursor:
        task.options["window"] = [moment and moment.isoformat() for moment in _window(job, task, earlier)]
    elif original:
        task.options |= {"cursor": original.options["cursor"], "cursor_end": original.output["cursor"]}
    else:
        task.options["cursor"] = _starting_cursor(job, task, written.filter(output__has_key="cursor"))


def has_one_file(job: Job) -> bool:
    """Whether each task replaces the file of the one before."""
    return "{date}" not in job.options["result_url"] and "{task}" not in job.options["result_url"]


def _is_named_by_date(job: Job) -> bool:
    return "{date}" in job.options["result_url"] and "{task}" not in job.options["result_url"]


def _name_the_days_file(task: Task, written: QuerySet[Task], *, by_cursor: bool) -> Task | None:
    """A date's later files get the task's id, so that none replaces another.

    A replay writes its original's file again. If that has a cursor, the task that holds it is returned.
    """
    name = task.options["first_file"] = task.options["result_url"]
    of_date = written.filter(Q(options__result_url=name) | Q(options__first_file=name))
    is_taken = of_date.exists()
    is_past = written.exclude(pk__in=of_date).filter(scheduled_at__gt=task.scheduled_at).exists()
    if task.options.get("replay"):
        original = of_date.filter(scheduled_at=task.scheduled_at).first()
        if by_cursor and is_past and not original:
            # The date may have a file even if a delete job has taken its tasks.
            original, is_taken = of_date.first(), True
        if original:
            address = task.options["result_url"] = original.options["result_url"]
            return of_date.filter(options__result_url=address, output__has_key="cursor").last()
    if is_taken:
        stem = name[: -len(format_of(name)) - 1]
        task.options["result_url"] = f"{stem}_{task.pk}{name[len(stem) :]}"
    return None


def _starting_cursor(job: Job, task: Task, sent: QuerySet[Task]) -> Cursor:
    """Where the last success ended, so a failure never moves the cursor."""
    if (last := sent.last()) is None:
        return {"id": 0, "live": []}
    cursor: Cursor = last.output["cursor"]
    if task.options.get("replay"):
        # The file gets the rows of that time again, and all later ones, so it loses none of those that it holds.
        replaced = sent.filter(options__result_url=task.options["result_url"])
        original = job.tasks.filter(scheduled_at=task.scheduled_at).earliest("id")
        if first := replaced.filter(pk__gte=original.pk).first():
            cursor = min(first.options["cursor"], replaced.latest("id").options["cursor"], key=itemgetter("id"))
    return cursor


def window_of(task: Task) -> tuple[datetime | None, datetime]:
    """A task that an earlier release queued has only its scheduled times."""
    if "window" not in task.options:
        return task.last_scheduled_at, task.scheduled_at or task.created_at
    start, end = task.options["window"]
    return start and datetime.fromisoformat(start), datetime.fromisoformat(end)


def _window(job: Job, task: Task, earlier: QuerySet[Task]) -> tuple[datetime | None, datetime]:
    """Windows join end to end. A replay has its original's, and moves no other."""
    start, end = window_of(task)
    planned = earlier.filter(options__has_key="window")
    if task.options.get("replay"):
        same_time = planned.filter(scheduled_at=task.scheduled_at)
        if original := same_time.filter(_TAKES_ITS_SPAN).order_by("by_hand", "id").first():
            return window_of(original)
        if not same_time.exclude(options__has_key="replay").exists():
            return start, end
        del task.options["replay"]  # it makes up for a run by hand that sent nothing
    # With one file, the rows of a run by hand may be replaced before anyone has fetched them.
    counts = Q(by_hand=False) if has_one_file(job) else _TAKES_ITS_SPAN
    if previous := planned.filter(counts).exclude(options__has_key="replay").last():
        start = window_of(previous)[1]
    elif (setter := job.clock_setter()) and task.by_hand and setter.next_at and setter.next_at <= end:
        start = setter.timetable.previous_to(setter.next_at)  # that firing is overdue, and will go on from this one
    if task.by_hand:
        end = task.created_at
    # The rows of a crawl or a load that it runs after are later than the scheduled time.
    leaders = [each for each in job.leaders() if each.kind in (Task.Kind.CRAWL, Task.Kind.LOAD)]
    led_by = Task.objects.filter(job__in=leaders, scheduled_at=task.scheduled_at)
    return start, max(filter(None, (start, end, led_by.aggregate(end=Max("finished_at"))["end"])))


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


def changed_findings(work: Work, table: Table, opened_before: datetime) -> QuerySet[Finding]:
    """Those that an export by window sends beside the findings that were opened in its span."""
    task = work.task
    succeeded = Task.objects.filter(job=task.job_id, product=task.product_id, state=Task.State.SUCCEEDED)
    sent = succeeded.filter(output__has_key="revisions")
    original = sent.filter(scheduled_at=task.scheduled_at).order_by("id").first()
    if original and task.options.get("replay"):
        start, end = original.output["revisions"]
    else:
        end = Finding.objects.aggregate(newest=Max(table.position, default=0))["newest"]
        since = window_of(task)[0]
        earlier = sent.filter(scheduled_at__lte=since) if since else sent.none()
        if previous := earlier.order_by("scheduled_at", "id").last():
            start = previous.output["revisions"][1]
        else:  # a job that has sent nothing has nothing to correct
            start = 0 if succeeded.exists() else end
    task.output["revisions"] = [start, end]
    return table.select(task.product, until=opened_before).filter(table.after(start), revision__lte=end)
