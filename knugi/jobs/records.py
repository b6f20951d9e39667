"""Jobs and their tasks as plain rows, with times in the job's zone."""

from datetime import datetime, tzinfo
from typing import Any

from knugi.models import Task
from knugi.models.fields import say
from knugi.models.jobs import Job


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
