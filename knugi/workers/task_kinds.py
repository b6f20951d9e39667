"""Running a task by its kind. A crawl is not here: its pages go through the queue."""

import logging
from contextlib import suppress
from datetime import timedelta

from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from knugi.history import acting_as
from knugi.messages import Message, Refusal
from knugi.models import Task
from knugi.tasks.ending import finish, unexpected
from knugi.tasks.faults import stops_all_work
from knugi.tasks.heartbeat import MAX_CRASHES, LeaseLost
from knugi.tasks.work import Stopped, Work

logger = logging.getLogger(__name__)

# Named rather than imported, so that a pass loads only the libraries that it needs. Each takes a `Work`.
FUNCTIONS: dict[str, str] = {
    Task.Kind.IMPORT: "knugi.onboarding.import_then_crawl",
    Task.Kind.LOAD: "knugi.sources.importing.perform",
    Task.Kind.EXPORT: "knugi.jobs.kinds.export.perform",
    Task.Kind.QUERY: "knugi.jobs.kinds.query.perform",
    Task.Kind.DELETE: "knugi.jobs.kinds.delete.perform",
    Task.Kind.REPORT: "knugi.jobs.kinds.report.perform",
    Task.Kind.REDIRECTS: "knugi.redirects.task.perform",
    Task.Kind.COMPARE: "knugi.comparisons.task.perform",
    Task.Kind.PURGE: "knugi.products.purge",
    Task.Kind.FILES: "knugi.spot_checks.files.check_files",
    Task.Kind.GOOGLE: "knugi.search_console.google.reading.perform",
    Task.Kind.BROWSER: "knugi.browser_checks.checking.perform",
    Task.Kind.REVIEW: "knugi.workers.reviews.perform",
}


def perform(work: Work) -> None:
    """Run a task to its end, in a thread of its own. Trouble with the database is left to the caller."""
    with suppress(Stopped, LeaseLost):
        error = _attempt(work)
        with work.transaction():
            _conclude(work.task, error)


def _attempt(work: Work) -> Message | None:
    try:
        if work.task.crashes >= MAX_CRASHES:
            return Message("%(count)s workers died while running it.", count=work.task.crashes)
        with acting_as(work.task.owner):
            import_string(FUNCTIONS[work.task.kind])(work)
    except Refusal as refusal:
        return refusal.message
    except Exception as error:
        if stops_all_work(error):
            raise
        logger.exception("Task %s crashed", work.task.pk)
        return unexpected(error)
    return None


def _conclude(task: Task, error: Message | None) -> None:
    Task.objects.filter(pk=task.pk).update(done=task.done, total=task.total, output=task.output)
    if error is None:
        finish(task, Task.State.SUCCEEDED)
    elif task.failures >= task.retries or task.crashes >= MAX_CRASHES:
        finish(task, Task.State.FAILED, error)
    else:
        wait = min(2 * 2**task.failures, 300)
        task.log(Message("Trying again in %(seconds)s s, after: %(error)s", seconds=wait, error=error))
        Task.objects.filter(pk=task.pk).update(
            state=Task.State.QUEUED, failures=F("failures") + 1, not_before=timezone.now() + timedelta(seconds=wait)
        )
