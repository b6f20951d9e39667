"""A process of its own for work that has been in a crash, so that another crash takes nothing else with it."""

import pickle
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, cast

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from knugi.messages import Message
from knugi.models import Task
from knugi.models.notices import LONGEST_BETWEEN_RUN_DAYS
from knugi.tasks.heartbeat import BEAT_SECONDS, MAX_CRASHES, Heartbeat, LeaseLost
from knugi.tasks.work import Stopped, Work
from knugi.workers.task_kinds import perform

# The child gets its parent's settings, whatever has become of the configuration file meanwhile.
_START = f"""
import pickle, sys, django, django.conf
sys.path[:], values = pickle.load(sys.stdin.buffer)
django.conf.settings.configure(**values)
django.setup()
from {__name__} import serve
serve(int(sys.argv[1]))
"""


def has_crashed_lately(task: Task) -> bool:
    """Whether it, or the same work for the same product, was running when a process died."""
    same = Task.objects.filter(kind=task.kind, product=task.product_id, job_name=task.job_name, crashes__gt=0)
    lately = same.filter(created_at__gt=timezone.now() - LONGEST_BETWEEN_RUN_DAYS)
    return task.crashes < MAX_CRASHES and (task.crashes > 0 or lately.exists())


def perform_apart(work: Work) -> None:
    """The task stays this worker's. Closing the child's input asks it to stop, so it also stops when this one dies."""
    values = {name: getattr(settings, name) for name in dir(settings) if settings.is_overridden(name)}  # type: ignore[misc]
    command = [sys.executable, "-c", _START, str(work.task.pk)]
    with subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, process_group=0) as child:
        with suppress(BrokenPipeError):
            pickle.dump((sys.path, values), cast(IO[bytes], child.stdin))
        while child.poll() is None and not work.stopping.wait(0.05):
            pass
    if child.returncode or not work.stopping.is_set():
        with suppress(Stopped, LeaseLost), work.transaction():  # not entered if the child has concluded the task
            work.task.log(Message("Its process died with the status %(status)s.", status=child.returncode))
            Task.objects.filter(pk=work.task.pk).update(state=Task.State.QUEUED, crashes=F("crashes") + 1)


def serve(task_id: int) -> None:
    """The child is a worker too, so that the hosts which it leases come free if it dies."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a signal to stop is the parent's
    if not (task := Task.objects.filter(pk=task_id).first()):
        return
    work = Work(task, Heartbeat())
    threading.Thread(target=_beat_until_stopped, args=[work], daemon=True).start()
    perform(work)
    work.heartbeat.leave()


def _beat_until_stopped(work: Work) -> None:
    with suppress(LeaseLost):
        while not select.select([sys.stdin], [], [], BEAT_SECONDS)[0]:
            work.heartbeat.beat()
    work.stopping.set()
