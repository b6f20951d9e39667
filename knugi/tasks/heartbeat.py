"""A worker's sign of life. All its leases, on hosts and on tasks, hang on this one row."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import F

from knugi.db.clock import Clock
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import QueuedPage, Task, Worker
from knugi.models.tasks import TaskQuerySet

LEASE_SECONDS = 30.0
BEAT_SECONDS = 2.0
# Work that has gone down with this many workers is taken for the cause, and given up.
MAX_CRASHES = 3


class LeaseLost(Exception):
    def __str__(self) -> str:
        return "This worker was silent for too long, and others have taken over its work."


class Heartbeat:
    def __init__(self, *, is_celery: bool = False) -> None:
        self.clock = Clock()
        # The workers that this one has found dead.
        self.buried: set[int] = set()
        with exclusive():
            self._renewed = time.monotonic()
            self.id: int = Worker.objects.create(
                name=f"{socket.gethostname()}:{os.getpid()}",
                is_celery=is_celery,
                alive_until=self.clock.sync() + LEASE_SECONDS,
            ).pk

    @property
    def silence(self) -> float:
        return time.monotonic() - self._renewed

    @property
    def is_certain(self) -> bool:
        """Whether the leases surely still hold. A thread asks this before each request."""
        return self.silence < LEASE_SECONDS - 5

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """An exclusive transaction that renews the leases, and that a worker which lost them cannot enter."""
        with exclusive():
            started = time.monotonic()
            if not Worker.objects.filter(pk=self.id).update(alive_until=self.clock.sync() + LEASE_SECONDS):
                raise LeaseLost
            yield
        self._renewed = started

    def beat(self) -> None:
        """Renew the leases, and free those of workers that have died."""
        with self.fenced():
            for worker in Worker.objects.filter(alive_until__lt=self.clock.now()):
                self.buried.add(worker.pk)
                _bury(worker)

    def take_on(self, tasks: TaskQuerySet[Task]) -> None:
        """Those of these live tasks that nobody holds."""
        if (unheld := tasks.live().filter(worker=None)).exists():
            with self.fenced():
                unheld.update(worker=self.id)

    def leave(self) -> None:
        with exclusive():
            for worker in Worker.objects.filter(pk=self.id):
                _let_go(worker, self.clock.now())


def _bury(worker: Worker) -> None:
    running = list(worker.tasks.filter(state=Task.State.RUNNING))
    # A review is the likeliest cause. If it was not, it soon ends elsewhere, and the next death shows what was.
    reviews = [task for task in running if task.kind == Task.Kind.REVIEW]
    for task in running:
        task.log(Message("The worker %(name)s stopped answering. Another carries on.", name=worker.name))
    Task.objects.filter(pk__in=[task.pk for task in reviews or running]).update(crashes=F("crashes") + 1)
    if not reviews:
        for in_hand in worker.hosts.values_list("in_hand", flat=True):
            QueuedPage.objects.filter(pk__in=in_hand).update(crashes=F("crashes") + 1)
    # Nobody knows when its last page ended, only that it was before the lease did.
    _let_go(worker, worker.alive_until)


def _let_go(worker: Worker, free_at: float) -> None:
    worker.hosts.update(worker=None, in_hand=[], free_at=free_at)
    worker.tasks.filter(state=Task.State.RUNNING).exclude(kind=Task.Kind.CRAWL).update(state=Task.State.QUEUED)
    worker.tasks.update(worker=None)
    worker.delete()
