"""What jobs have done, and doing it again."""

from typing import Any

from django.db.models import QuerySet

from knugi.crawl.runs import start_run
from knugi.db.locking import exclusive
from knugi.jobs.firing import fire_by_hand
from knugi.messages import Message, Refusal
from knugi.models import Run, Task
from knugi.models.jobs import Job, is_job_name
from knugi.sources.syncing import start_sync

# What an import does once, when a product or a source is new.
_FIRST_TIME_ONLY = ("confirmed", "first_crawl", "keep")


def job_history(job: Job | str) -> QuerySet[Task]:
    """The newest first. The name of a deleted job still finds its tasks."""
    name = str(job)
    tasks = Task.objects.kept().filter(job_name=name).order_by("-id")
    if not (is_job_name(name) and tasks.exists()):
        Job.objects.find(name)
    return tasks


def outcome(task: Task) -> Message:
    """One line for a log or a terminal."""
    line = Message(
        "Job %(job)s, scheduled for %(time)s: %(state)s (task %(id)s, rows: %(rows)s).",
        job=task.job_name,
        time=(task.scheduled_at or task.created_at).astimezone(task.zone).isoformat(),
        state=task.outcome.replace("_", " "),
        id=task.pk,
        rows=task.done,
    )
    # The log of a failure would only say the error again, once for each attempt.
    for note in filter(None, [task.error, *task.lines.values_list("message", flat=True)[: 1 if task.error else 5]]):
        line = Message("%(line)s %(note)s", line=line, note=Message.load(note))
    return line


def why_not_again(task: Task) -> Message | None:
    if task.is_live:
        return Message("It has not ended yet.")
    if task.job_name and task.job_id is None and not task.options.get("dry_run"):
        return Message("Its job was deleted.")
    if task.kind == Task.Kind.CRAWL and task.total == 0:
        return Message("Other runs crawled all its pages.")
    if task.kind == Task.Kind.REVIEW:
        return Message("The next run does it again.")
    if task.kind == Task.Kind.FILES:
        return Message("The next spot check does it again.")
    if "file" in task.options:
        return Message("The file is not kept after its import. Import it again.")
    if task.kind == Task.Kind.PURGE and task.state == Task.State.SUCCEEDED:
        return Message("Nothing of the product is left.")
    return None


def run_again(task: Task, owner: Any = None) -> Task:
    """Queue the same work. A job fires as it is now, for the same scheduled time, and its chain follows."""
    if reason := why_not_again(task):
        raise Refusal("%(reason)s", reason=reason)
    if task.job and not task.options.get("dry_run"):  # a count stays a count, whatever its job has become
        return fire_by_hand(task.job, task.scheduled_at)
    if run := Run.objects.filter(pk=task.pk).first():
        # An unfinished run has forgotten its pages, but those that it left are the longest unchecked.
        pages = run.product.pages.current().filter(results__run=run) if run.done == run.total else None
        return start_run(run.product, pages, limit=run.total, interval=run.interval_seconds, owner=owner)
    if task.product and task.options.get("sync"):
        return start_sync(task.product, owner=owner)
    options = {name: value for name, value in task.options.items() if name not in _FIRST_TIME_ONLY}
    same = {name: getattr(task, name) for name in ("kind", "product", "retries", "job_name", "scheduled_at")}
    with exclusive():
        return Task.objects.create(owner=task.owner if task.job_name else owner, options=options, **same)
