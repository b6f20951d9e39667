"""What jobs have done: their tasks, as lines and as plain rows, the files that they wrote, and doing it again."""

from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from knugi.crawl.runs import start_run
from knugi.db.locking import exclusive
from knugi.jobs.firing import fire_by_hand
from knugi.messages import Message, Refusal
from knugi.models import Run, Task
from knugi.models.fields import say
from knugi.models.jobs import Job, is_job_name
from knugi.sources.syncing import start_sync
from knugi.storage.addresses import locate

# What an import does once, when a product or a source is new.
_FIRST_TIME_ONLY = ("confirmed", "first_crawl", "keep")


def job_history(job: Job | str) -> QuerySet[Task]:
    """The newest first. The name of a deleted job still finds its tasks."""
    name = str(job)
    tasks = Task.objects.kept().filter(job_name=name).order_by("-id")
    if not (is_job_name(name) and tasks.exists()):
        Job.objects.find(name)
    return tasks


def outcome(task: Task) -> Message:
    """One line for a log or a terminal."""
    line = Message(
        "Job %(job)s, scheduled for %(time)s: %(state)s (task %(id)s, rows: %(rows)s).",
        job=task.job_name,
        time=(task.scheduled_at or task.created_at).astimezone(task.zone).isoformat(),
        state=task.outcome.replace("_", " "),
        id=task.pk,
        rows=task.done,
    )
    # The log of a failure would only say the error again, once for each attempt.
    for note in filter(None, [task.error, *task.lines.values_list("message", flat=True)[: 1 if task.error else 5]]):
        line = Message("%(line)s %(note)s", line=line, note=Message.load(note))
    return line


def why_not_again(task: Task) -> Message | None:
    if task.is_live:
        return Message("It has not ended yet.")
    if task.job_name and task.job_id is None and not task.options.get("dry_run"):
        return Message("Its job was deleted.")
    if task.kind == Task.Kind.CRAWL and task.total == 0:
        return Message("Other runs crawled all its pages.")
    if task.kind == Task.Kind.REVIEW:
        return Message("The next run does it again.")
    if task.kind in (Task.Kind.FILES, Task.Kind.BROWSER):
        return Message("The next spot check does it again.")
    if "file" in task.options:
        return Message("The file is not kept after its import. Import it again.")
    if task.kind == Task.Kind.PURGE and task.state == Task.State.SUCCEEDED:
        return Message("Nothing of the product is left.")
    return None


def run_again(task: Task, owner: Any = None) -> Task:
    """Queue the same work. A job fires as it is now, for the same scheduled time, and its chain follows."""
    if reason := why_not_again(task):
        raise Refusal("%(reason)s", reason=reason)
    if task.job and not task.options.get("dry_run"):  # a count stays a count, whatever its job has become
        return fire_by_hand(task.job, task.scheduled_at)
    if run := Run.objects.filter(pk=task.pk).first():
        # An unfinished run has forgotten its pages, but those that it left are the longest unchecked.
        pages = run.product.pages.current().filter(results__run=run) if run.done == run.total else None
        return start_run(run.product, pages, limit=run.total, interval=run.interval_seconds, owner=owner)
    if task.product and task.options.get("sync"):
        return start_sync(task.product, owner=owner)
    options = {name: value for name, value in task.options.items() if name not in _FIRST_TIME_ONLY}
    same = {name: getattr(task, name) for name in ("kind", "product", "retries", "job_name", "scheduled_at")}
    with exclusive():
        return Task.objects.create(owner=task.owner if task.job_name else owner, options=options, **same)


def job_record(job: Job) -> dict[str, Any]:
    last = job.tasks.order_by("id").last()
    return {
        "name": job.name,
        "kind": job.kind,
        "product": job.product and job.product.name,
        "schedule": job.schedule,
        "timezone": job.timezone,
        "after": job.after and job.after.name,
        "paused": job.paused,
        "next_time": _local(job.next_at, job.zone),
        "next_start": _local(job.due_at, job.zone),
        "last_state": last and last.state,
        "last_outcome": last and last.outcome,
        "delay": job.delay,
        "priority": job.priority,
        "retry": job.retries,
        "starts": _local(job.starts_at, job.zone),
        "ends": _local(job.ends_at, job.zone),
        "owner": job.owner and job.owner.get_username(),
        "comment": job.comment,
        **job.options,
    }


def task_record(task: Task) -> dict[str, Any]:
    return {
        "id": task.pk,
        "job": task.job_name,
        "kind": task.kind,
        "product": task.product and task.product.name,
        "owner": task.owner and task.owner.get_username(),
        "state": task.state,
        "outcome": task.outcome,
        "scheduled_at": _local(task.scheduled_at, task.zone),
        "last_scheduled_at": _local(task.last_scheduled_at, task.zone),
        "started_at": _local(task.started_at, task.zone),
        "finished_at": _local(task.finished_at, task.zone),
        "duration": None if task.duration is None else round(task.duration.total_seconds(), 1),
        "by_hand": task.by_hand,
        "attempts": task.attempts,
        "rows": task.done,
        "error": say(task.error),
        "log": [str(line) for line in task.lines.all()],
    }


def _local(moment: datetime | None, zone: tzinfo) -> str | None:
    return moment.astimezone(zone).isoformat(timespec="seconds") if moment else None


def written_file(task: Task, user: Any) -> Path | None:
    """None unless the file is still the task's, and lies in the part of exports/ that the user's jobs may reach."""
    address = task.options.get("result_url")
    if not address or task.state != Task.State.SUCCEEDED or is_replaced(task):
        return None
    try:
        place = locate(address, settings.DATA_DIR, True, task.product.folder_of(user) if task.product else "")
    except Refusal:
        return None
    return place if isinstance(place, Path) and place.is_file() else None


def is_replaced(task: Task) -> bool:
    """Whether another task has since written a file of the same name."""
    if "result_url" not in task.options or task.state != Task.State.SUCCEEDED:
        return False
    later = Task.objects.filter(state=Task.State.SUCCEEDED, finished_at__gt=task.finished_at)
    return later.filter(options__result_url=task.options["result_url"]).exists()
