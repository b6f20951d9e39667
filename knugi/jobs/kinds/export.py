"""Export a table: all of it, a time range, or what is new."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.exports.tables import TABLES, Table
from knugi.jobs.increments import changed_findings, has_one_file, plan_increment, rows_to_send, window_of
from knugi.jobs.kinds.base import RESULT_URL, SINCE, UNTIL, Kind, Option, deliver, range_of
from knugi.messages import Message
from knugi.models import Finding, Run, Task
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
                help_text=_(
                    "A cursor or a window sends each row once, so each task needs a file of its own. With {date} in "
                    "the name, a day’s later files end in the task’s number. After a crawl, a window ends with that "
                    "crawl."
                ),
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
        if "incremental" in job.options and has_one_file(job):
            return Message("Each file replaces the one before. Put {task} in the destination's name to keep them all.")
        return None

    def prepare(self, job: Job, task: Task) -> None:
        if "incremental" in task.options:
            plan_increment(job, task)
        if "window" in task.options and not task.by_hand:
            task.not_before = task.scheduled_at  # a negative delay must not cut the span short


KIND = Export()


def perform(work: Work) -> None:
    task = work.task
    table = TABLES[task.options["table"]]
    selection = table.select(task.product, *range_of(task))
    if task.options.get("incremental") == "cursor":
        selection = rows_to_send(work, table, *range_of(task))
    elif task.options.get("incremental") == "window":
        selection = _window(work, table, selection)
    work.progress(0, selection.count())
    deliver(work, table.columns, _counted(work, table.rows(selection)))


def _counted(work: Work, rows: Iterator[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    for count, row in enumerate(rows, 1):
        work.progress(count)
        yield row


def _window(work: Work, table: Table, selection: QuerySet[Any]) -> QuerySet[Any]:
    task = work.task
    start, end = window_of(task)
    if end <= timezone.now() and Run.objects.live().exists():
        work.sleep((end + _RECORDING_LAG - timezone.now()).total_seconds())
    if start:
        work.log(Message("The span is from %(start)s to %(end)s.", start=_local(task, start), end=_local(task, end)))
    rows = selection & table.select(since=start, until=end)
    if table.model is Finding:
        until = range_of(task)[1]
        return rows | changed_findings(work, table, min(end, until or end))
    return rows


def _local(task: Task, moment: datetime) -> str:
    return moment.astimezone(task.zone).isoformat()
