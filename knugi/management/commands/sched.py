import json
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from itertools import islice
from pathlib import Path
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils import timezone

from knugi.jobs.editing import FIELDS, create_job, delete_job, list_jobs, update_job
from knugi.jobs.history import job_history, job_record, outcome, task_record
from knugi.jobs.kinds import all_options, kind_of
from knugi.jobs.ticks import coarse_ticks, tick_gap
from knugi.management.base import KnugiCommand, format_table
from knugi.messages import Refusal
from knugi.models import Task
from knugi.models.jobs import KINDS, Job, Report
from knugi.workers.run_job import run_job

_SCHEDULE = 'such as "0 3 * * *", @hourly, "0 */5 * * * ?" (weekday 1 is Monday), "35 minutes", or "" for none'
_LISTED = ("name", "kind", "product", "schedule", "timezone", "after", "paused", "next_time", "last_state")
_RECOUNTED = ("id", "scheduled_at", "state", "started_at", "duration", "attempts", "rows", "note")
_REPORT_ROWS = 100


def count(text: str) -> int:
    if not 1 <= int(text) <= 10**9:
        raise ArgumentTypeError("give a number from 1 up")
    return int(text)


class Command(KnugiCommand):
    help = "Create, change, run and delete named jobs: see docs/reference/jobs.md."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", argument_default=SUPPRESS, help="add a job")
        create.add_argument("name", metavar="NAME", help="letters, digits and underscores")
        create.add_argument("schedule", metavar="SCHEDULE", help=_SCHEDULE)
        _add_settings(create, is_new=True)

        update = actions.add_parser("update", argument_default=SUPPRESS, help='change a job; "" clears a value')
        update.add_argument("job", metavar="NAME", help="the job's name")
        update.add_argument("-n", "--name", metavar="NEWNAME", help="rename it")
        update.add_argument("-s", "--schedule", help=_SCHEDULE)
        _add_settings(update, is_new=False)

        listing = actions.add_parser("list", help="list the jobs")
        listing.add_argument("--json", action="store_true", help="print one array, with an object for each job")

        history = actions.add_parser("history", help="list a job's tasks, the newest first")
        history.add_argument("job", metavar="NAME", help="the job's name")
        _add_optional(history, "max", metavar="[MAX]", type=count, default=100, help="how many tasks; 100 by default")
        history.add_argument("--json", action="store_true", help="print one array, with an object for each task")

        run = actions.add_parser("run", help="fire a job now, and wait for it and its chain")
        run.add_argument("job", metavar="NAME", help="the job's name")
        run.add_argument("--at", metavar="TIME", help="the scheduled time to run it for; now by default")
        run.add_argument("--dry-run", action="store_true", help="only count what a deletion would take")

        delete = actions.add_parser("delete", help="delete a job, and keep its history")
        delete.add_argument("job", metavar="NAME", help="the job's name")

    def handle(self, **options: Any) -> None:
        try:
            getattr(self, f"_{options['action']}")(options)
        except ValidationError as error:  # it names a job's option as the shell does
            flags = {name: "/".join(option.flags) for name, option in all_options().items()}
            errors = error.update_error_dict({})
            raise ValidationError({flags.get(name, name): said for name, said in errors.items()}) from None

    def _create(self, options: dict[str, Any]) -> None:
        self._confirm(create_job(**_settings(options)))

    def _update(self, options: dict[str, Any]) -> None:
        self._confirm(update_job(options["job"], **_settings(options)))

    def _confirm(self, job: Job) -> None:
        now = timezone.localtime()
        self.tell(f"Saved {job.name}{', which is paused' if job.paused else ''}.")
        if times := job.next_times(now):
            self.tell("Next times: " + ", ".join(time.isoformat() for time in times))
        for caution in filter(None, [kind_of(job.kind).caution(job), coarse_ticks(job, tick_gap(now), now)]):
            self.tell(caution)

    def _list(self, options: dict[str, Any]) -> None:
        rows = [job_record(job) for job in list_jobs()]
        if not options["json"]:
            rows = [{name: row[name] for name in _LISTED} | {"last_state": row["last_outcome"]} for row in rows]
        self._print(rows, options)

    def _history(self, options: dict[str, Any]) -> None:
        tasks = job_history(options["job"]).select_related("product", "owner").prefetch_related("lines")
        rows = [task_record(task) for task in tasks[: options["max"]]]
        if not options["json"]:
            for row in rows:
                row |= {"state": row["outcome"], "note": " ".join([row["error"], *row["log"][:3]]).strip()}
            rows = [{name: row[name] for name in _RECOUNTED} for row in rows]
        self._print(rows, options)

    def _print(self, rows: list[dict[str, Any]], options: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(rows, ensure_ascii=False) if options["json"] else format_table(rows))

    def _run(self, options: dict[str, Any]) -> None:
        tasks = run_job(options["job"], options["at"], dry_run=options["dry_run"])
        for task in tasks:
            if task.state == Task.State.SUCCEEDED:
                self.stdout.write(str(outcome(task)))
            for report in Report.objects.filter(task=task):
                rows = [dict(zip(report.columns, row, strict=True)) for row in islice(report.rows(), _REPORT_ROWS)]
                self.stdout.write(format_table(rows))
                if task.done > _REPORT_ROWS:
                    self.tell(f"These are the first {_REPORT_ROWS} rows. The console has the whole report.")
        for task in tasks:
            if task.state != Task.State.SUCCEEDED:
                raise Refusal("%(reason)s", reason=outcome(task))

    def _delete(self, options: dict[str, Any]) -> None:
        followers = delete_job(options["job"])
        self.tell(f"Deleted {options['job']}. Its history is kept.")
        for job in followers:
            self.tell(f"{job.name} no longer runs after another job.")


def _add_optional(parser: ArgumentParser, name: str, **how: Any) -> None:
    """With nargs="?", argparse would not find the value after an option."""
    parser.add_argument(name, **how).required = False


def _add_settings(parser: ArgumentParser, *, is_new: bool) -> None:
    _add_optional(parser, "sql", metavar="[SQL]", help="a query's statement")
    parser.add_argument(
        "--type", dest="kind", choices=[kind.value for kind in KINDS], required=is_new, help="the kind of job"
    )
    parser.add_argument("--product", metavar="P", help="a name or an id")
    parser.add_argument("-t", "--timezone", metavar="TZ", help="the server's by default")
    parser.add_argument("-D", "--delay", help="seconds, which may be negative, by which the start is shifted")
    parser.add_argument("-P", "--priority", help="-2 to 2; the higher starts first")
    parser.add_argument(
        "-R", "--retry", dest="retries", metavar="RETRY", help="0 (the default) to 10; for a crawl, of each page"
    )
    parser.add_argument("--starts", dest="starts_at", metavar="T", help="no scheduled time before this fires")
    parser.add_argument("--ends", dest="ends_at", metavar="T", help="no scheduled time after this fires")
    parser.add_argument("--after", metavar="JOB", help="run whenever that job has succeeded")
    parser.add_argument("--comment", metavar="TEXT", help="a note on what it is for")
    parser.add_argument("--owner", metavar="USER", help="who sees and manages it in the console, besides superusers")
    switch = parser.add_mutually_exclusive_group()
    switch.add_argument("--pause", dest="paused", action="store_true", help="stop it from firing")
    switch.add_argument("--resume", dest="paused", action="store_false", help="let it fire again")

    group = parser.add_argument_group("options of the kinds")
    for name, option in all_options().items():
        kinds = ", ".join(kind for kind in KINDS if name in kind_of(kind).options)
        field = option.field
        how: dict[str, Any] = {"metavar": option.metavar, "action": "append" if option.repeats else "store"}
        if isinstance(field, forms.BooleanField):
            how = {"action": BooleanOptionalAction}
        elif isinstance(field, forms.ChoiceField):
            how["metavar"] = "|".join(value for value, _ in field.choices if value)  # type: ignore[union-attr,misc]
        group.add_argument(*option.flags, dest=name, help=f"({kinds}) {field.label}. {field.help_text}", **how)
    group.add_argument("-q", "--query-file", metavar="FILE", type=Path, help="(query) Read the statement from a file.")


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    known = {*FIELDS, *all_options()}
    values = {name: value for name, value in options.items() if name in known}
    if "query_file" in options:
        from knugi.sources.formats.encodings import decode

        if "sql" in values:
            raise Refusal("Give the statement inline or in a file, not both.")
        values["sql"] = decode(options["query_file"].read_bytes())[1]
    return values
