"""Export a table: all of it, a time range, or what is new."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.db.models import Max, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.exports.tables import TABLES, Table
from knugi.jobs.kinds.base import RESULT_URL, SINCE, UNTIL, Kind, Option, deliver, range_of
from knugi.messages import Message
from knugi.models import Run, Task
from knugi.models.jobs import Job
from knugi.tasks.work import Work

# A result is stored a moment after the time that it bears.
_RECORDING_LAG = timedelta(seconds=5)


class Export(Kind):
    options = {
        "result_url": RESULT_URL,
        "table": Option(
            forms.ChoiceField(
                label=_("Table"),
                choices=[
                    ("results", _("Results")),
                    ("changes", _("Changes")),
                    ("findings", _("Findings")),
                    ("runs", _("Runs")),
                    ("urls", _("URLs")),
                ],
            ),
            "--table",
        ),
        "incremental": Option(
            forms.ChoiceField(
                label=_("Rows to send"),
                choices=[
                    ("", _("All of them, every time")),
                    ("cursor", _("What is new since the last success (cursor)")),
                    ("window", _("From the previous scheduled time to this one (window)")),
                ],
            ),
            "--incremental",
        ),
        "since": SINCE,
        "until": UNTIL,
    }
    required = {"result_url": _("An export needs a destination.")}

    def check(self, job: Job) -> None:
        super().check(job)
        job.options.setdefault("table", "results")

    def caution(self, job: Job) -> Message | None:
        if _overwrites_its_own(job):
            return Message("Each file replaces the one before. Put {task} in the destination's name to keep them all.")
        return None

    def prepare(self, job: Job, task: Task) -> None:
        if task.options.get("incremental") == "cursor":
            task.options |= _cursors(job, task)
        elif task.options.get("incremental") == "window" and not task.by_hand:
            task.not_before = task.scheduled_at  # a negative delay must not cut the span short


KIND = Export()


def perform(work: Work) -> None:
    task = work.task
    table = TABLES[task.options["table"]]
    selection = table.select(task.product, *range_of(task))
    if task.options.get("incremental") == "cursor":
        selection = _past_cursor(work, table, selection)
    elif task.options.get("incremental") == "window":
        selection &= _window(work, table)
    work.progress(0, selection.count())
    deliver(work, table.columns, _counted(work, table.rows(selection)))


def _counted(work: Work, rows: Iterator[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    for count, row in enumerate(rows, 1):
        work.progress(count)
        yield row


def _overwrites_its_own(job: Job) -> bool:
    """Whether one increment will take the name of another, whose rows it lacks."""
    address, how = job.options["result_url"], job.options.get("incremental")
    if not how or "{task}" in address:
        return False
    if "{date}" not in address:
        return True
    times = setter.next_times(timezone.now()) if how == "window" and (setter := job.clock_setter()) else []
    return len({time.astimezone(job.zone).date() for time in times}) < len(times)


def _cursors(job: Job, task: Task) -> dict[str, Any]:
    """It starts where the last success ended. So the cursor moves with that success, and never without it."""
    sent = job.tasks.filter(state=Task.State.SUCCEEDED, product=job.product_id, output__has_key="cursor")
    sent = sent.filter(options__table=task.options["table"]).order_by("id")
    if (last := sent.last()) is None:
        return {"cursor": {"id": 0, "live": []}}
    is_dated = "{date}" in job.options["result_url"]
    replaced = sent.filter(options__result_url=task.options["result_url"]).last() if is_dated else None
    if replaced is None:
        return {"cursor": last.output["cursor"]}
    # That date's file must keep its rows. Only the newest file can also take what has come since.
    return {"cursor": replaced.options["cursor"], "cursor_end": None if replaced == last else replaced.output["cursor"]}


def _past_cursor(work: Work, table: Table, selection: QuerySet[Any]) -> QuerySet[Any]:
    """Rows are inserted in exclusive transactions, so inside one no lower id can still be on its way.

    A run is sent once, when it has ended. The cursor remembers those that it passed while they were live.
    """
    start, end = work.task.options["cursor"], work.task.options.get("cursor_end")
    if end is None:
        with work.transaction():
            newest = table.model.objects.aggregate(id=Max("pk", default=start["id"]))["id"]
            live = list(Run.objects.live().values_list("pk", flat=True)) if table.model is Run else []
            end = work.task.output["cursor"] = {"id": newest, "live": live}
    new = Q(pk__gt=start["id"], pk__lte=end["id"]) | Q(pk__in=start["live"])
    return selection.filter(new).exclude(pk__in=end["live"])


def _window(work: Work, table: Table) -> QuerySet[Any]:
    task = work.task
    start, end = task.last_scheduled_at, task.scheduled_at or task.created_at
    if end <= timezone.now() and Run.objects.live().exists():
        work.sleep((end + _RECORDING_LAG - timezone.now()).total_seconds())
    if start:
        work.log(Message("The span is from %(start)s to %(end)s.", start=_local(task, start), end=_local(task, end)))
    return table.select(since=start, until=end)


def _local(task: Task, moment: datetime) -> str:
    return moment.astimezone(task.zone).isoformat()
