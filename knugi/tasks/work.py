"""What the function of a task's kind is handed."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from knugi.messages import Message
from knugi.models import Task
from knugi.tasks.heartbeat import Heartbeat

_REPORT_SECONDS = 0.5


class Stopped(Exception):
    """The task was cancelled, or its worker is shutting down."""


class Work:
    """A task in the hands of a worker.

    The function of its kind returns when it is done, or raises a `Refusal`. It calls `progress` often, which
    raises when it must stop. It may be started again after a crash, so doing it twice must be harmless.
    """

    def __init__(self, task: Task, heartbeat: Heartbeat) -> None:
        self.task = task
        self.heartbeat = heartbeat
        self.stopping = threading.Event()
        self.began = self._reported = time.monotonic()
        held = {"worker": task.worker_id, "attempts": task.attempts, "state": Task.State.RUNNING}
        self._mine = Task.objects.filter(pk=task.pk, **held)

    def check_held(self) -> None:
        """Raises once the task has been cancelled, or taken from its worker."""
        if not self._mine.exists():
            raise Stopped

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A short exclusive transaction, open only while the task runs here. It saves its progress and output."""
        with self.heartbeat.fenced():
            self.check_held()
            yield
            self._mine.update(done=self.task.done, total=self.task.total, output=self.task.output)
        self._reported = time.monotonic()

    def progress(self, done: int | None = None, total: int | None = None) -> None:
        """Cheap enough to call for every row."""
        if done is not None:
            self.task.done = done
        if total is not None:
            self.task.total = total
        if self.stopping.is_set():
            raise Stopped
        if time.monotonic() - self._reported > _REPORT_SECONDS:
            with self.transaction():
                pass

    def log(self, message: Message) -> None:
        with self.transaction():
            self.task.log(message)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.stopping.wait(min(left, 1.0))
            self.progress()
