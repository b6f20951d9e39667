"""The one way in which a task ends."""

from urllib.parse import urlsplit

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone, translation

from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Host, Notice, Page, QueuedPage, Run, Task
from knugi.models.jobs import ChainedFiring
from knugi.models.links import QueuedCheck
from knugi.models.tasks import TaskQuerySet


def drained_runs() -> TaskQuerySet[Run]:
    """The live runs that have no page or link check left, and so wait only for their review."""
    runs = Run.objects.live().exclude(Exists(QueuedPage.objects.filter(run=OuterRef("pk"))))
    return runs.exclude(Exists(QueuedCheck.objects.filter(run=OuterRef("pk"))))


def finish(task: Task, state: str, error: Message | None = None) -> bool:
    """End a task that is still live. False means that something else had ended it."""
    now = timezone.now()
    ending = {"state": state, "error": error and error.dump(), "finished_at": now, "worker": None}
    with exclusive():
        if not Task.objects.live().filter(pk=task.pk).update(**ending):
            return False
        Task.objects.filter(pk=task.pk, started_at=None).update(started_at=now)
        task.refresh_from_db()
        Run.objects.filter(pk=task.pk).update(postponed=(task.total or 0) - task.done)
        # A sync may have told of its failure by a finding, and a run's review by its own notice.
        if state == Task.State.FAILED and not (task.output.get("reported") or _has_just_met_outage(task)):
            _give_notice(task, error)
        elif state == Task.State.SUCCEEDED and task.job_id:
            ChainedFiring.follow(task)
        if task.kind == Task.Kind.REVIEW:
            _after_review(task)
    return True


def _has_just_met_outage(task: Task) -> bool:
    """Whether it is a pass's sync that failed, unlike the last, while the site was down. The crawl tells of that."""
    if not (task.options.get("sync") and task.trigger == Task.Trigger.CRON):
        return False
    syncs = Task.objects.filter(product=task.product_id, options__sync=True, pk__lt=task.pk)
    if syncs.order_by("pk").values_list("state", flat=True).last() == Task.State.FAILED:
        return False
    down = Host.objects.filter(Q(failing__seen__gte=task.created_at.timestamp()) | Q(unavailable__isnull=False))
    hosts = down.filter(name=urlsplit(task.options["source"]).hostname)
    return Page.objects.current().filter(product=task.product_id, host__in=hosts).exists()


def _after_review(review: Task) -> None:
    """A review that went well leaves no trace, and one that failed shows in the lists and ends a run that waits."""
    if review.state == Task.State.SUCCEEDED and not review.crashes:
        Task.objects.filter(pk=review.pk).delete()
    elif review.state == Task.State.FAILED:
        Task.objects.filter(pk=review.pk).update(quiet=False)
        if run := drained_runs().filter(pk=review.options["run"]).first():
            Task.objects.filter(pk=run.pk).update(output=run.output | {"reported": True})
            finish(run, Task.State.FAILED, Message("Its review failed. %(reason)s", reason=review.why_unsuccessful))


def _give_notice(task: Task, error: Message | None) -> None:
    cause = f"failed:job:{task.job_name}" if task.job_name else f"failed:{task.kind}"
    words = Message("%(counts)s. %(note)s", counts=_what_failed(task), note=error)
    Notice.objects.create(product_id=task.product_id, task_id=task.pk, cause=cause, message=words.dump())


def _what_failed(task: Task) -> Message:
    product = task.product.name if task.product else task.options.get("name", "")
    if task.job_name:
        return Message("The job %(job)s failed", job=task.job_name)
    if task.kind == Task.Kind.REVIEW:
        return Message("The site of %(product)s could not be reviewed, so breaks may go untold", product=product)
    if task.kind == Task.Kind.PURGE:
        return Message("The data of the deleted product %(product)s could not be cleared away", product=product)
    if task.options.get("sync"):
        return Message("The pages of %(product)s could not be brought up to date with its source", product=product)
    if task.kind == Task.Kind.IMPORT:
        return Message("URLs could not be imported into %(product)s", product=product)
    with translation.override(None):  # the label's English is its entry in the catalogue
        kind = Message.load([str(Task.Kind(task.kind).label), {}])
    return Message("The task %(id)s (%(kind)s) failed", id=task.pk, kind=kind)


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
        QueuedCheck.objects.filter(run_id=task.pk).delete()
        Task.objects.live().reviews_of(task.pk).delete()
        return finish(task, Task.State.CANCELLED, reason)
