"""The task that checks a map."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from django.db.models import F

from knugi.audit import Problem
from knugi.audit.codes import sentence
from knugi.db.bulk import batched
from knugi.hosts.pacing import OutOfTime, Pace
from knugi.hosts.polite import PoliteFetcher
from knugi.messages import Message, Refusal
from knugi.models import Task
from knugi.models.redirects import RedirectMap, RedirectRow
from knugi.redirects.checking import RowChecker
from knugi.tasks.work import Work

_BATCH = 200
_SAVE_SECONDS = 1.0


def perform(work: Work) -> None:
    task = work.task
    if not (redirect_map := RedirectMap.objects.filter(pk=task.options["map"]).first()):
        raise Refusal("The map is no longer kept.")
    product, ids = redirect_map.product, _due_rows(redirect_map, task)
    if (limit := task.options.get("limit")) and task.done + len(ids) > limit:
        counts = {"limit": f"{limit:,}", "count": f"{task.done + len(ids):,}"}
        task.note("limited", Message("After a deploy, %(limit)s of the map’s %(count)s rows are checked.", **counts))
        ids = ids[: limit - task.done]
    work.progress(total=task.done + len(ids))
    pace = Pace(product.schedule.interval_seconds, task.options.get("seconds", math.inf), work.sleep)
    with PoliteFetcher(work.heartbeat, product, pace.sleep, waits_for=lambda url: True) as fetcher:
        checker = RowChecker(redirect_map, fetcher, pace)
        saved_at, tried = time.monotonic(), 0
        with suppress(OutOfTime):
            for row in _loaded(ids):
                work.progress()
                if of_host := checker.check(row):
                    _note_unseen(task, of_host)
                tried += 1
                if tried >= _BATCH or time.monotonic() - saved_at > _SAVE_SECONDS:
                    _save(work, checker, tried)
                    saved_at, tried = time.monotonic(), 0
                pace.row_done()
        _save(work, checker, tried)
    if left := (task.total or 0) - task.done:
        task.note("left", Message("Rows left for a later pass: %(count)s.", count=left))


def _due_rows(redirect_map: RedirectMap, task: Task) -> list[int]:
    """The longest unchecked first. After a crash, those that the task has done are left out."""
    since = datetime.fromisoformat(task.options["since"]) if "since" in task.options else task.created_at
    rows = redirect_map.rows.due(since).exclude(checked_at__gte=task.created_at)
    ids = list(rows.order_by(F("checked_at").asc(nulls_first=True), "pk").values_list("pk", flat=True))
    chosen = set(task.options.get("rows", ids))
    return [pk for pk in ids if pk in chosen]


def _loaded(ids: list[int]) -> Iterator[RedirectRow]:
    for batch in batched(ids, _BATCH):
        rows = RedirectRow.objects.in_bulk(batch)
        yield from (rows[pk] for pk in batch if pk in rows)


def _note_unseen(task: Task, of_host: Problem) -> None:
    count = task.output["unseen"] = task.output.get("unseen", 0) + 1
    task.note(
        "unseen",
        Message("Rows that could not be checked: %(count)s. %(reason)s", count=f"{count:,}", reason=sentence(*of_host)),
    )


def _save(work: Work, checker: RowChecker, tried: int) -> None:
    with work.transaction():
        work.task.done += tried
        checker.save()
