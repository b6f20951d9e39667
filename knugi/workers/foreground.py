"""Doing a task here and now, for a command or the shell."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db.models import QuerySet, Sum
from tqdm import tqdm

from knugi.messages import Message, Refusal
from knugi.models import Task, exclusive
from knugi.workers.signals import stop_on_signals
from knugi.workers.worker import Worker

T = TypeVar("T", bound=Task)


@contextmanager
def working(*, adopts: bool = False) -> Iterator[Worker]:
    with stop_on_signals(), Worker(adopts=adopts) as worker:
        yield worker


def wait(worker: Worker, done: Callable[[], bool], tasks: QuerySet[Task]) -> None:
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


def run_now(create: Callable[[], T]) -> T:
    """Create a task and return it when it has ended, however it ended."""
    with working() as worker:
        with exclusive():
            task = create()
            mine = Task.objects.filter(pk=task.pk)
            mine.live().update(worker=worker.presence.id)

        def ended() -> bool:
            if mine.live().filter(worker=None).exists():  # after a lost lease
                mine.live().filter(worker=None).update(worker=worker.presence.id)
            return not mine.live().exists()

        wait(worker, ended, mine)
    if not mine.exists():
        raise Refusal("The product was deleted meanwhile.")
    task.refresh_from_db()
    return task


def require_success(task: T) -> T:
    if task.state != Task.State.SUCCEEDED:
        reason = Message.load(task.error) if task.error else Message("It was cancelled.")
        raise Refusal("%(reason)s", reason=reason)
    return task
