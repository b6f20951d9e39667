"""Firing jobs from a worker's loop."""

from collections.abc import Callable
from datetime import datetime

from django.utils import timezone

from knugi.jobs.firing import fire_due
from knugi.jobs.history import outcome
from knugi.jobs.ticks import note_tick
from knugi.models import Task
from knugi.workers.loop import WorkLoop


class JobClock:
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

    def fire(self, worker: WorkLoop) -> bool:
        """Hand the worker what is due, and tell how earlier firings have ended. True when something fired."""
        fired = fire_due(self.horizon, worker.heartbeat.id)
        # Also those that it took over, from a dead process or for a late retry.
        held = Task.objects.live().filter(worker=worker.heartbeat.id).exclude(job_name="")
        self._watched.update((task.pk for task in fired), held.values_list("pk", flat=True))
        if self._watched:
            tasks = list(Task.objects.filter(pk__in=self._watched).order_by("id"))
            self._watched = {task.pk for task in tasks if task.is_live}
            for task in tasks:
                if not task.is_live:
                    self._tell(outcome(task))
        return bool(fired)
