"""Live progress and cancelling, for a task of any kind."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from knugi.admin.base import go_back
from knugi.admin.site import screen
from knugi.messages import Message
from knugi.models import Task
from knugi.tasks.ending import cancel


@screen("tasks/<int:pk>/progress/", "task_progress")
def progress(request: Any, pk: int) -> HttpResponse:
    task = _task(request, pk, "view")
    return JsonResponse({"live": task.is_live, "html": render_to_string("knugi/parts/task_state.html", {"task": task})})


@screen("tasks/<int:pk>/cancel/", "task_cancel")
@require_POST
def cancel_task(request: Any, pk: int) -> HttpResponse:
    task = _task(request, pk, "change")
    if task.kind == Task.Kind.PURGE:  # its product is gone already, and nothing else would clear the rows away
        raise PermissionDenied
    if cancel(task, Message("Cancelled by %(user)s.", user=request.user.get_username())):
        messages.success(request, _("Cancelled. What was done so far is kept."))
    else:
        messages.info(request, _("It had already ended."))
    return go_back(request)


def may(user: Any, verb: str, task: Task) -> bool:
    """The permissions for runs cover crawls, and those for tasks cover every kind."""
    return user.has_perm(f"knugi.{verb}_task") or (task.kind == Task.Kind.CRAWL and user.has_perm(f"knugi.{verb}_run"))


def _task(request: Any, pk: int, verb: str) -> Task:
    task = get_object_or_404(Task.objects.visible_to(request.user), pk=pk)
    if not may(request.user, verb, task):
        raise PermissionDenied
    return task
