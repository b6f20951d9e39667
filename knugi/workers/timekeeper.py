"""Firing jobs from a worker's loop, and seeing a job that was run by hand to the end of its chain."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from django.utils import timezone

from knugi.exports.moments import parse_moment
from knugi.jobs.firing import fire_by_hand, fire_dry_run, fire_due
from knugi.jobs.history import outcome
from knugi.jobs.ticks import note_tick
from knugi.models import Task, exclusive
from knugi.models.jobs import ChainedFiring, Job
from knugi.models.tasks import TaskQuerySet
from knugi.workers.foreground import hold, run_now
from knugi.workers.worker import Worker


class Timekeeper:
    """It fires chains at any time, and schedules up to its horizon, which moves only when it is told to.

    So a process that stops moving the horizon has a finite amount of work left, however often its jobs recur.
    """

    def __init__(self, tell: Callable[[object], None]) -> None:
        self._tell = tell
        self.horizon: datetime | None = None
        self._watched: set[int] = set()

    def move_on(self) -> bool:
        """Bring the horizon up to now, once a minute. True when it moved."""
        now = timezone.now()
        if self.horizon and self.horizon.timestamp() // 60 == now.timestamp() // 60:
            return False
        self.horizon = now
        return True

    def tick(self) -> bool:
        """Like `move_on`, for a process that can be counted on to come back: the console reckons with its ticks."""
        if moved := self.move_on():
            note_tick(timezone.now())
        return moved

    def fire(self, worker: Worker) -> bool:
        """Hand the worker what is due, and tell how earlier firings have ended. True when something fired."""
        fired = fire_due(self.horizon, worker.presence.id)
        # Also those that it took over, from a dead process or for a late retry.
        held = Task.objects.live().filter(worker=worker.presence.id).exclude(job_name="")
        self._watched.update((task.pk for task in fired), held.values_list("pk", flat=True))
        if self._watched:
            tasks = list(Task.objects.filter(pk__in=self._watched).order_by("id"))
            self._watched = {task.pk for task in tasks if task.is_live}
            for task in tasks:
                if not task.is_live:
                    self._tell(outcome(task))
        return bool(fired)


def run_job(job: Job | str, at: datetime | str | None = None, *, dry_run: bool = False) -> list[Task]:
    """Fire a job now, as if scheduled for `at`. Returns its task and those of its chain, however they ended."""
    job = Job.objects.find(job)
    moment = None if at is None else parse_moment(str(at), job.zone)
    followers = [] if dry_run else _followers(job)
    first = run_now(lambda: (fire_dry_run if dry_run else fire_by_hand)(job, moment), partial(_go_on, followers))
    return [first, *_chain(followers, first).order_by("id")]


def _chain(followers: list[int], first: Task) -> TaskQuerySet[Task]:
    return Task.objects.filter(job__in=followers, pk__gt=first.pk, **_same_firing(first))


def _same_firing(first: Task) -> dict[str, object]:
    return {"by_hand": True, "scheduled_at": first.scheduled_at}


def _go_on(followers: list[int], first: Task, worker: Worker) -> bool:
    """Fire the followers whose turn has come. False when the chain has ended."""
    able = Job.objects.kept().filter(pk__in=followers, paused=False)
    owed = ChainedFiring.objects.filter(job__in=able, **_same_firing(first))
    fire_due(None, worker.presence.id, among=able.filter(pk__in=owed.values("job")))
    with exclusive():  # between a success and the next firing, one or the other is always there
        return hold(worker, _chain(followers, first)) or owed.exists()


def _followers(job: Job) -> list[int]:
    found: list[int] = []
    level = [job.pk]
    while level := list(Job.objects.filter(after__in=level).values_list("pk", flat=True)):
        found += level
    return found
