"""The one way in which a task ends."""

from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Host, Notice, QueuedPage, Task
from knugi.models.jobs import ChainedFiring


def finish(task: Task, state: str, error: Message | None = None) -> bool:
    """End a task that is still live. False means that something else had ended it."""
    now = timezone.now()
    ending = {"state": state, "error": error and error.dump(), "finished_at": now, "worker": None}
    with exclusive():
        if not Task.objects.live().filter(pk=task.pk).update(**ending):
            return False
        Task.objects.filter(pk=task.pk, started_at=None).update(started_at=now)
        task.refresh_from_db()
        if state == Task.State.FAILED:
            _give_notice(task, error)
        elif state == Task.State.SUCCEEDED and task.job_id:
            ChainedFiring.follow(task)
    return True


def _give_notice(task: Task, error: Message | None) -> None:
    if task.job_name:
        cause = f"failed:job:{task.job_name}"
        words = Message("The job %(job)s failed (task %(id)s): %(error)s", job=task.job_name, id=task.pk, error=error)
    else:
        cause, words = f"failed:{task.kind}", Message("Task %(id)s failed: %(error)s", id=task.pk, error=error)
    Notice.objects.create(product_id=task.product_id, task_id=task.pk, cause=cause, message=words.dump())


def unexpected(error: Exception) -> Message:
    """A task's error for a fault in the code. Only its type is shown, since its text may hold a secret."""
    return Message("Unexpected error: %(name)s. The server's log has the details.", name=type(error).__name__)


def cancel(task: Task, reason: Message | None = None) -> bool:
    """Stop a task within seconds. What it has recorded stays."""
    with exclusive():
        waiting = QueuedPage.objects.filter(run_id=task.pk)
        # Another run's pages may come to the front, with a shorter interval.
        Host.objects.filter(pk__in=waiting.values("host")).update(due_at=0)
        waiting.delete()
        return finish(task, Task.State.CANCELLED, reason)
