"""Turning what is due into tasks. Each firing is one exclusive transaction, so it happens once, whoever ticks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.messages import Message, Refusal
from knugi.models import AppSettings, Task
from knugi.models.jobs import ChainedFiring, Job
from knugi.tasks.ending import finish, unexpected
from knugi.tasks.faults import contained, stops_all_work
from knugi.timing.timetable import check_year

logger = logging.getLogger(__name__)

_MOST_MISSED = 10_000
_AFTER_A_FAULT = timedelta(minutes=10)


@dataclass
class Firing:
    job: Job
    scheduled_at: datetime
    # The scheduled time before it, for a job whose own history does not tell.
    previous: datetime | None
    by_hand: bool = False
    missed: Sequence[datetime] = ()
    # Someone chose its scheduled time, for which the job may have run before.
    replay: bool = False


def due_jobs(now: datetime, horizon: datetime | None) -> QuerySet[Job]:
    """Those whose turn in a chain has come, and those whose schedule was due by the horizon, in firing order."""
    due = Q(pk__in=ChainedFiring.objects.filter(due_at__lte=now).values("job"))
    if horizon:
        due |= Q(due_at__lte=min(horizon, now))  # the clock may have been set back
    return Job.objects.kept().filter(due, paused=False).order_by("-priority", F("due_at").asc(nulls_first=True), "id")


def fire_due(horizon: datetime | None, worker_id: int | None = None, among: QuerySet[Job] | None = None) -> list[Task]:
    """Fire what the limit on live tasks has room for. The other jobs stay due."""
    now = timezone.now()
    due = due_jobs(now, horizon) if among is None else due_jobs(now, horizon).filter(pk__in=among)
    tasks = []
    # Asked first without the lock, since a worker asks twice a second.
    while due.exists() and (job := _with_room(due).first()):
        with contained(job.product, Message("Starting the job %(job)s", job=job.name)):
            tasks += _fire(due.filter(pk=job.pk), now, worker_id)
            continue
        _put_off(job, now)
    return tasks


def _fire(due: QuerySet[Job], now: datetime, worker_id: int | None) -> list[Task]:
    """The task of the first of these jobs, unless another process has been quicker."""
    with exclusive():
        if (job := _with_room(due).first()) is None:
            return []
        firing = _take_chained(job, now) or _take_scheduled(job, now)
        # A job may be both scheduled and chained, or its schedule may have been set while a clock was wrong.
        if firing.by_hand or not job.tasks.filter(scheduled_at=firing.scheduled_at, by_hand=False).exists():
            return [_start(firing, worker_id)]
    return []


def _put_off(job: Job, now: datetime) -> None:
    """A job whose firing broke keeps its scheduled time, and is tried again. Nobody is left waiting for it."""
    with exclusive():
        Job.objects.filter(pk=job.pk, due_at__lte=now).update(due_at=now + _AFTER_A_FAULT)
        job.chained_firings.filter(by_hand=True).delete()
        job.chained_firings.filter(due_at__lte=now).update(due_at=now + _AFTER_A_FAULT)


def fire_by_hand(job: Job | str, at: datetime | None = None) -> Task:
    """Fire now, even if paused or over the limit on live tasks. The schedule is not moved."""
    with exclusive():
        return _start(_by_hand(Job.objects.find(job), at), None)


def fire_dry_run(job: Job | str, at: datetime | None = None) -> Task:
    """Count what a deletion would take. It is no firing: it holds up none, and starts no chain."""
    with exclusive():
        job = Job.objects.find(job)
        if job.kind != Task.Kind.DELETE:
            raise Refusal("Only a job of the kind delete has a dry run.")
        job.options["dry_run"] = True
        return _create_task(job, _task_fields(_by_hand(job, at), None) | {"job_id": None})


def _with_room(due: QuerySet[Job]) -> QuerySet[Job]:
    """A firing that will only be skipped needs no room, and a person who waits for a chain is not kept waiting."""
    live = Task.objects.live().without_spot_checks().exclude(kind=Task.Kind.REVIEW)
    if live.count() < AppSettings.load().max_live_tasks:
        return due
    return due.filter(Q(pk__in=live.values("job")) | Q(pk__in=ChainedFiring.objects.filter(by_hand=True).values("job")))


def _take_scheduled(job: Job, now: datetime) -> Firing:
    """The latest time that is due. Those before it were missed."""
    timetable, first = job.timetable, job.next_at or now
    latest = max(first, timetable.latest_by(now - timedelta(seconds=job.delay)) or first)
    missed = takewhile(lambda time: time < latest, timetable.times_after(first - timedelta(seconds=1)))
    job.wait_for_first_after(latest)
    Job.objects.filter(pk=job.pk).update(next_at=job.next_at, due_at=job.due_at)
    return Firing(job, latest, timetable.previous_to(first), missed=list(islice(missed, _MOST_MISSED)))


def _take_chained(job: Job, now: datetime) -> Firing | None:
    owed = list(job.chained_firings.filter(due_at__lte=now).order_by("-by_hand", "scheduled_at"))
    if not owed:
        return None
    if owed[0].by_hand:
        del owed[1:]
    ChainedFiring.objects.filter(pk__in=[each.pk for each in owed]).delete()
    *missed, latest = (each.scheduled_at for each in owed)
    replay = Task.objects.filter(job__followers=job, scheduled_at=latest, options__replay=True).exists()
    return Firing(job, latest, owed[0].last_scheduled_at, owed[0].by_hand, missed, replay)


def _by_hand(job: Job, at: datetime | None) -> Firing:
    time = check_year(at or timezone.now()).replace(microsecond=0)
    scheduled = job.clock_setter()
    previous = scheduled.timetable.previous_to(time) if scheduled else None
    return Firing(job, time, previous, by_hand=True, replay=at is not None)


def _last_scheduled_time(firing: Firing) -> datetime | None:
    """Scheduled firings join end to end, over times that were missed or skipped. A replay gets its original's."""
    fired = firing.job.tasks.exclude(state=Task.State.SKIPPED)
    earlier = fired.filter(scheduled_at__lt=firing.scheduled_at).order_by("-scheduled_at")
    if not firing.by_hand:
        return earlier.filter(by_hand=False).values_list("scheduled_at", flat=True).first() or firing.previous
    if original := fired.filter(scheduled_at=firing.scheduled_at).order_by("by_hand", "id").first():
        return original.last_scheduled_at
    return firing.previous or earlier.values_list("scheduled_at", flat=True).first()


def _task_fields(firing: Firing, worker_id: int | None) -> dict[str, Any]:
    job = firing.job
    return {
        "job_id": job.pk,
        "job_name": job.name,
        "owner_id": job.owner_id,
        "priority": job.priority,
        "scheduled_at": firing.scheduled_at,
        "last_scheduled_at": _last_scheduled_time(firing),
        "trigger": Task.Trigger.JOB,
        "by_hand": firing.by_hand,
        "worker_id": worker_id,
        "options": {"timezone": job.zone.key} | ({"replay": True} if firing.replay else {}),
    }


def _start(firing: Firing, worker_id: int | None) -> Task:
    job, fields = firing.job, _task_fields(firing, worker_id)
    if live := job.tasks.live().first():
        reason = Message("The job's task %(id)s had not ended yet.", id=live.pk)
        task = _ended_task(job, fields, Task.State.SKIPPED, reason)
    else:
        task = _create_task(job, fields)
    if firing.missed:
        first, last = (time.astimezone(job.zone).isoformat() for time in (firing.missed[0], firing.missed[-1]))
        if len(firing.missed) == _MOST_MISSED:
            note = Message(
                "Scheduled times missed: %(count)s or more, from %(first)s.", count=_MOST_MISSED, first=first
            )
        else:
            note = Message(
                "Scheduled times missed: %(count)s, from %(first)s to %(last)s.",
                count=len(firing.missed),
                first=first,
                last=last,
            )
        task.log(note)
    return task


def _create_task(job: Job, fields: dict[str, Any]) -> Task:
    """A job that cannot start gets a failed task, and holds up no other."""
    from knugi.jobs.kinds import kind_of  # a pass with no job due has no use for them

    if not (error := job.why_owner_may_not()):
        try:
            with transaction.atomic():
                return kind_of(job.kind).create_task(job, **fields)
        except Refusal as refusal:
            error = refusal.message
        except Exception as crash:
            if stops_all_work(crash):
                raise
            logger.exception("The job %s could not start", job.name)
            error = unexpected(crash)
    return _ended_task(job, fields, Task.State.FAILED, error)


def _ended_task(job: Job, fields: dict[str, Any], state: str, reason: Message) -> Task:
    task = Task.objects.create(kind=job.kind, product_id=job.product_id, **fields)
    finish(task, state, reason)
    return task
