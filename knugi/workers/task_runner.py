"""A thread for each task that a worker holds, crawls aside."""

import threading
from concurrent.futures import Future

from django.db.models import F, Q
from django.utils import timezone

from knugi.models import Task
from knugi.tasks.heartbeat import Heartbeat
from knugi.tasks.work import Work
from knugi.workers.task_kinds import perform

TASKS_AT_ONCE = 8
# They mostly wait for their hosts, and have threads of their own so that they hold up no import or export.
SPOT_CHECKS_AT_ONCE = 16


class TaskRunner:
    def __init__(self, heartbeat: Heartbeat, wake: threading.Event) -> None:
        self.running: dict[Work, Future[None]] = {}
        self._heartbeat = heartbeat
        self._wake = wake

    def start_due(self) -> None:
        now = timezone.now()
        due = Task.objects.filter(Q(not_before=None) | Q(not_before__lte=now), worker=self._heartbeat.id)
        due = due.filter(state=Task.State.QUEUED).exclude(kind=Task.Kind.CRAWL)
        due, spot = due.order_by("-priority", "id"), Task.Trigger.SPOT
        spot_checks = sum(work.task.trigger == spot for work in self.running)
        others = due.exclude(trigger=spot)[: TASKS_AT_ONCE - len(self.running) + spot_checks]
        for task in (*others, *due.filter(trigger=spot)[: SPOT_CHECKS_AT_ONCE - spot_checks]):
            with self._heartbeat.fenced():
                begun = {"state": Task.State.RUNNING, "started_at": task.started_at or now}
                if not due.filter(pk=task.pk).update(attempts=F("attempts") + 1, **begun):
                    continue
                task.refresh_from_db()
            work = Work(task, self._heartbeat)
            self.running[work] = Future()
            threading.Thread(target=self._run, args=[work, self.running[work]], daemon=True).start()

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
            perform(work)
            future.set_result(None)
        except Exception as error:
            future.set_exception(error)
        self._wake.set()
