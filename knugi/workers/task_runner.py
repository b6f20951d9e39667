"""A thread for each task that a worker holds, crawls aside."""

import threading
import time
from concurrent.futures import Future

from django.db import connection
from django.db.models import F, Q
from django.utils import timezone

from knugi.models import Task
from knugi.tasks.heartbeat import Heartbeat
from knugi.tasks.work import Work
from knugi.workers.task_kinds import perform
from knugi.workers.task_process import has_crashed_lately, perform_apart

TASKS_AT_ONCE = 8
# They mostly wait for their hosts, and have threads of their own so that they hold up no import or export.
SPOT_CHECKS_AT_ONCE = 16
_GOOGLE_READINGS_AT_ONCE = 16
# Reviews only compute, so they go one by one. A further one starts only beside those that have taken this long.
_SLOW_REVIEW_SECONDS = 10.0
_REVIEWS_AT_ONCE = 4


class TaskRunner:
    def __init__(self, heartbeat: Heartbeat, wake: threading.Event) -> None:
        self.running: dict[Work, Future[None]] = {}
        self._heartbeat = heartbeat
        self._wake = wake

    def start_due(self) -> None:
        now = timezone.now()
        due = Task.objects.filter(Q(not_before=None) | Q(not_before__lte=now), worker=self._heartbeat.id)
        due = due.filter(state=Task.State.QUEUED).exclude(kind=Task.Kind.CRAWL)
        for task in due.order_by("-priority", "id"):
            if not self._has_room_for(task):
                continue
            with self._heartbeat.fenced():
                begun = {"state": Task.State.RUNNING, "started_at": task.started_at or now}
                if not due.filter(pk=task.pk).update(attempts=F("attempts") + 1, **begun):
                    continue
                task.refresh_from_db()
            work = Work(task, self._heartbeat)
            self.running[work] = Future()
            threading.Thread(target=self._run, args=[work, self.running[work]], daemon=True).start()

    def _has_room_for(self, task: Task) -> bool:
        alike = [work for work in self.running if _pool_of(work.task) == _pool_of(task)]
        if task.kind == Task.Kind.REVIEW and any(time.monotonic() - w.began < _SLOW_REVIEW_SECONDS for w in alike):
            return False
        return len(alike) < _pool_of(task)[1]

    def collect(self) -> bool:
        """Forget the threads that have ended, and raise the database error that ended one. False when none had."""
        ended = [work for work, future in self.running.items() if future.done()]
        for work in ended:
            self.running.pop(work).result()
        return bool(ended)

    def stop(self) -> None:
        for work in self.running:
            work.stopping.set()

    def _run(self, work: Work, future: Future[None]) -> None:
        try:
            (perform_apart if has_crashed_lately(work.task) else perform)(work)
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)
        finally:
            connection.close()
        self._wake.set()


def _pool_of(task: Task) -> tuple[str, int]:
    """The name of the threads that it shares with others, and their number."""
    if task.kind == Task.Kind.REVIEW:
        return "reviews", _REVIEWS_AT_ONCE
    if task.kind == Task.Kind.GOOGLE:
        return "Search Console", _GOOGLE_READINGS_AT_ONCE
    if task.kind == Task.Kind.BROWSER:
        return "browser checks", TASKS_AT_ONCE
    return ("spot checks", SPOT_CHECKS_AT_ONCE) if task.trigger == Task.Trigger.SPOT else ("others", TASKS_AT_ONCE)
