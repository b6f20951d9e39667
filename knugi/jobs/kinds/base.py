"""What a kind of job declares, and the options that several kinds have."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from knugi.exports.moments import parse_moment
from knugi.exports.writers import format_of, write_rows
from knugi.messages import Message
from knugi.models import Task
from knugi.models.fields import as_validation_error
from knugi.models.jobs import Job
from knugi.storage import check_address, fill_address, open_for_writing, short_address
from knugi.tasks.work import Work


class Option:
    """One field checks the value for the console, the command and the shell alike. `flags` are the command's."""

    def __init__(self, field: forms.Field, *flags: str, metavar: str | None = None, repeats: bool = False) -> None:
        field.required = False
        self.field, self.flags, self.metavar = field, flags, metavar
        self.repeats = repeats  # each value becomes a line


RESULT_URL = Option(
    forms.CharField(
        label=_("Destination"),
        max_length=1000,
        help_text=_(
            "A file, s3://CONNECTION/… or sftp://CONNECTION/…, ending in .csv, .xlsx, .jsonl or .jsonl.gz. "
            "{date} and {task} are filled in."
        ),
    ),
    "-r",
    "--result",
    "--result-url",
)
SINCE = Option(
    forms.CharField(
        label=_("Rows from"), help_text=_("Such as 2026-04-01, 2026-04-01 09:30 or 7 days ago, in the job's time zone.")
    ),
    "--since",
    metavar="TIME",
)
UNTIL = Option(
    forms.CharField(label=_("Rows before"), help_text=_("A date means the start of that day.")),
    "--until",
    metavar="TIME",
)


class Kind:
    options: dict[str, Option] = {}
    # Those of its options, and "product", that must be given, each with the sentence that asks for it.
    required: dict[str, Any] = {}

    def check(self, job: Job) -> None:
        """Raise a ValidationError for options that cannot work. It may bring them into the form to store."""
        if address := job.options.get("result_url"):
            with as_validation_error("result_url"):
                job.options["result_url"] = checked(address, job)
                format_of(address)
        since, until = _moment(job, "since"), _moment(job, "until")
        if since and until and since >= until:
            raise ValidationError({"until": _("The end of the range must be later than its start.")})

    def caution(self, job: Job) -> Message | None:
        """What is allowed, but may not be meant."""
        return None

    def create_task(self, job: Job, **fields: Any) -> Task:
        """The task gets its own copy of the options, so an update of the job applies from the next firing."""
        task = Task.objects.create(kind=job.kind, product=job.product, retries=job.retries, **fields)
        task.options = job.options | task.options | {"confined": job.confined}
        for name in task.options.keys() & {"since", "until"}:
            task.options[name] = parse_moment(task.options[name], job.zone).isoformat()
        if address := task.options.get("result_url"):
            task.options["result_url"] = filled(address, task)
        self.prepare(job, task)
        task.save()
        return task

    def prepare(self, job: Job, task: Task) -> None:
        """Settle whatever else a new task must know."""


def checked(address: str, job: Job) -> str:
    return check_address(address, settings.DATA_DIR, confined=job.confined, folder=job.folder)


def deliver(work: Work, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write the rows to the task's destination."""
    address, confined = work.task.options["result_url"], work.task.options["confined"]
    with open_for_writing(address, settings.DATA_DIR, confined=confined) as file:
        count = write_rows(file, format_of(address), columns, rows)
        with work.transaction():  # a task that was cancelled meanwhile ends here, and leaves no file
            pass
    shown = short_address(address, settings.DATA_DIR) if confined else address
    work.log(Message("Rows written to %(address)s: %(count)s.", count=count, address=shown))


def filled(address: str, task: Task) -> str:
    """The date is that of the scheduled time, in the job's zone."""
    return fill_address(address, day=(task.scheduled_at or task.created_at).astimezone(task.zone).date(), task=task.pk)


def range_of(task: Task) -> tuple[datetime | None, datetime | None]:
    since, until = task.options.get("since"), task.options.get("until")
    return since and datetime.fromisoformat(since), until and datetime.fromisoformat(until)


def _moment(job: Job, name: str) -> datetime | None:
    with as_validation_error(name):
        return parse_moment(job.options[name], job.zone) if name in job.options else None
