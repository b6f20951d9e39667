"""Live progress, cancelling and linking, for a task of any kind."""

from collections.abc import Callable, Iterable
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from knugi.admin.base import go_back
from knugi.admin.cells import link
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.messages import Message
from knugi.models import Run, Task
from knugi.models.tasks import OUTCOME, OUTCOME_LABELS
from knugi.tasks.ending import cancel
from knugi.tasks.waiting import why_waiting


class OutcomeFilter(admin.SimpleListFilter):
    title = gettext_lazy("state")
    parameter_name = "outcome"

    def lookups(self, request: Any, model_admin: Any) -> Iterable[tuple[str, Any]]:
        return OUTCOME_LABELS.items()

    def queryset(self, request: Any, queryset: Any) -> Any:
        return queryset.alias(told=OUTCOME).filter(told=self.value()) if self.value() else queryset


@screen("tasks/<int:pk>/progress/", "task_progress")
def progress(request: Any, pk: int) -> HttpResponse:
    task = _task(request, pk, may_view)
    html = render_to_string("knugi/parts/task_state.html", {"task": task, "waiting": why_waiting(task)})
    return JsonResponse({"live": task.is_live, "html": html})


@screen("tasks/<int:pk>/cancel/", "task_cancel")
@require_POST
def cancel_task(request: Any, pk: int) -> HttpResponse:
    task = _task(request, pk, may_cancel)
    if cancel(task, Message("Cancelled by %(user)s.", user=request.user.get_username())):
        messages.success(request, _("Cancelled. What was done so far is kept."))
    else:
        messages.info(request, _("It had already ended."))
    return go_back(request)


def is_open_to(user: Any, task: Task) -> bool:
    """Every member sees a job's crawl and its results. The job behind it is its owner's alone."""
    return user.is_superuser or not task.job_name or task.owner_id == user.pk


def may_view(user: Any, task: Task) -> bool:
    return _may(user, "view", task)


def may_cancel(user: Any, task: Task) -> bool:
    # A purge's product is gone already, and nothing else would clear its rows away.
    return task.kind != Task.Kind.PURGE and is_open_to(user, task) and _may(user, "change", task)


def linkable(tasks: QuerySet[Task]) -> Any:
    """As `task_link` needs them. A job's crawl that was skipped, or could not start, is no run."""
    return tasks.annotate(is_run=Exists(Run.objects.filter(pk=OuterRef("pk"))))


def preview_url(user: Any, task: Task) -> str | None:
    """Only the user who asked for a preview can look at it and confirm it."""
    is_theirs = task.is_preview and task.owner_id == user.pk and user.has_perm("knugi.add_page")
    return admin_url("import_preview", task.pk) if is_theirs else None


def task_link(user: Any, task: Any) -> str:
    if preview := preview_url(user, task):
        return link(preview, task)
    if task.kind == Task.Kind.COMPARE and user.has_perm("knugi.view_finding"):
        return link(admin_url("compare", product_id=task.product_id, task=task.pk), task)
    if task.is_run and user.has_perm("knugi.view_run"):
        return link(admin_url("knugi_run_change", task.pk), task)
    if is_open_to(user, task) and user.has_perm("knugi.view_task"):
        return link(admin_url("knugi_task_change", task.pk), task)
    return str(task)


def _may(user: Any, verb: str, task: Task) -> bool:
    """The permissions for runs cover crawls, and those for tasks cover every kind."""
    return user.has_perm(f"knugi.{verb}_task") or (task.kind == Task.Kind.CRAWL and user.has_perm(f"knugi.{verb}_run"))


def _task(request: Any, pk: int, allowed: Callable[[Any, Task], bool]) -> Task:
    task = get_object_or_404(Task.objects.visible_to(request.user), pk=pk)
    if not allowed(request.user, task):
        raise PermissionDenied
    return task
