"""Doing a task here and now, for a command or the shell."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db.models import QuerySet, Sum
from tqdm import tqdm

from knugi.db.locking import exclusive
from knugi.messages import Refusal
from knugi.models import Task
from knugi.models.tasks import TaskQuerySet
from knugi.workers.loop import WorkLoop
from knugi.workers.signals import stop_on_signals

T = TypeVar("T", bound=Task)


@contextmanager
def working(*, adopts: bool = False) -> Iterator[WorkLoop]:
    with stop_on_signals(), WorkLoop(adopts=adopts) as worker:
        yield worker


def wait(worker: WorkLoop, done: Callable[[], bool], tasks: QuerySet[Task]) -> None:
    """Work until `done`. A terminal gets a bar with the progress of `tasks`."""
    with tqdm(disable=None, leave=False, delay=1, unit="") as bar:

        def show_and_ask() -> bool:
            if not bar.disable:
                sums = tasks.aggregate(done=Sum("done", default=0), total=Sum("total"))
                bar.total = sums["total"]
                bar.update(sums["done"] - bar.n)
            return done()

        if not worker.run_until(show_and_ask):
            raise Refusal("Stopped by a signal. The next pass finishes the work that is left.")


def run_now(create: Callable[[], T], sequel: Callable[[T, WorkLoop], bool] | None = None) -> T:
    """Create a task and return it when it has ended, however it ended.

    `sequel` is for work that follows from the task. It is asked again and again whether some is still to come.
    """
    with working() as worker:
        with exclusive():
            task = create()
            mine = Task.objects.filter(pk=task.pk)
            hold(worker, mine)
        in_hand = Task.objects.filter(worker=worker.heartbeat.id)
        wait(worker, lambda: not (hold(worker, mine) or (sequel and sequel(task, worker))), in_hand)
    if not mine.exists():
        raise Refusal("The product was deleted meanwhile.")
    task.refresh_from_db()
    return task


def hold(worker: WorkLoop, tasks: TaskQuerySet[Task]) -> bool:
    """Take on those that nobody holds, being new or after a lost lease. False when all have ended."""
    worker.heartbeat.take_on(tasks)
    return tasks.live().exists()


def require_success(task: T) -> T:
    if task.state != Task.State.SUCCEEDED:
        raise Refusal("%(reason)s", reason=task.why_unsuccessful)
    return task
