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


class TaskRunner:
    def __init__(self, heartbeat: Heartbeat, wake: threading.Event) -> None:
        self.running: dict[Work, Future[None]] = {}
        self._heartbeat = heartbeat
        self._wake = wake

    def start_due(self) -> None:
        now = timezone.now()
        due = Task.objects.filter(Q(not_before=None) | Q(not_before__lte=now), worker=self._heartbeat.id)
        due = due.filter(state=Task.State.QUEUED).exclude(kind=Task.Kind.CRAWL)
        for task in due.order_by("-priority", "id")[: TASKS_AT_ONCE - len(self.running)]:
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
