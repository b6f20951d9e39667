"""Run one read-only SQL statement, and keep what it returns as a report."""

import gzip
import io
import json
import math
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import Any

from django import forms
from django.db import connection
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from knugi.jobs.kinds.base import RESULT_URL, Kind, Option, deliver
from knugi.jobs.sql.statement import MAX_BYTES, Statement, in_zone
from knugi.messages import Refusal
from knugi.models.fields import as_validation_error
from knugi.models.jobs import Job, Report
from knugi.tasks.work import Work

SECONDS, MAX_SECONDS = 30, 3600
ROWS, MAX_ROWS = 100_000, 1_000_000


class Query(Kind):
    options = {
        "sql": Option(
            forms.CharField(
                label=_("SQL"),
                max_length=100_000,
                widget=forms.Textarea(attrs={"rows": 10, "spellcheck": "false"}),
                help_text=_(
                    "One SELECT over v_products, v_pages, v_runs, v_results, v_findings and v_changes. "
                    "It may use :scheduled_time, :last_scheduled_time and :product."
                ),
            ),
            "--sql",
            "--query",
        ),
        "timeout": Option(
            forms.IntegerField(
                label=_("Time limit (seconds)"), min_value=1, max_value=MAX_SECONDS, help_text=_("30 by default.")
            ),
            "--timeout",
            metavar="SECONDS",
        ),
        "max_rows": Option(
            forms.IntegerField(
                label=_("Row limit"), min_value=1, max_value=MAX_ROWS, help_text=_("100,000 by default.")
            ),
            "--max-rows",
            metavar="N",
        ),
        "result_url": RESULT_URL,
    }
    required = {"sql": _("A query needs an SQL statement.")}

    def check(self, job: Job) -> None:
        super().check(job)
        with as_validation_error("sql"):
            Statement(job.options["sql"])


KIND = Query()


def perform(work: Work) -> None:
    task, options = work.task, work.task.options
    values = (task.scheduled_at, task.last_scheduled_at, task.product and task.product.name)
    most = options.get("max_rows", ROWS)
    select = import_string(f"knugi.jobs.sql.{connection.vendor}.select")
    with select(Statement(options["sql"]), values, options.get("timeout", SECONDS), most, work) as (columns, rows):
        report = Report(task=task, columns=_distinct(columns), packed_rows=_pack(work, rows, most, task.zone))
    with work.transaction():
        report.save()
    if "result_url" in options:
        deliver(work, report.columns, report.rows_with_times())


def _pack(work: Work, rows: Iterable[Sequence[Any]], most: int, zone: tzinfo) -> bytes:
    """Past a limit the task fails, since a report that was cut short would pass for a whole one."""
    packed, size = io.BytesIO(), 0
    work.progress(0)
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6) as lines:
        for count, row in enumerate(rows, 1):
            size += lines.write(json.dumps([_plain(value, zone) for value in row], ensure_ascii=False).encode() + b"\n")
            if count > most:
                raise Refusal("The query returns more than its limit of %(most)s rows.", most=most)
            if size > MAX_BYTES:
                raise Refusal("The query returns more than %(limit)s MB.", limit=MAX_BYTES // 2**20)
            work.progress(count)
    return packed.getvalue()


def _plain(value: Any, zone: tzinfo) -> Any:
    if isinstance(value, str):
        return in_zone(value, zone)
    if isinstance(value, bytes):
        return value.hex()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _distinct(columns: Sequence[str]) -> list[str]:
    """In JSON Lines, a column would replace an earlier one of its name."""
    names: list[str] = []
    for column in columns:
        name, number = column, 1
        while name in names:
            name = f"{column}_{(number := number + 1)}"
        names.append(name)
    return names
