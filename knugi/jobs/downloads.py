"""The file that a task wrote, for those who have only the console."""

from pathlib import Path
from typing import Any

from django.conf import settings

from knugi.messages import Refusal
from knugi.models import Task
from knugi.storage.addresses import locate


def written_file(task: Task, user: Any) -> Path | None:
    """None unless the file is still the task's, and lies in the part of exports/ that the user's jobs may reach."""
    address = task.options.get("result_url")
    if not address or task.state != Task.State.SUCCEEDED or is_replaced(task):
        return None
    try:
        place = locate(address, settings.DATA_DIR, True, task.product.folder_of(user) if task.product else "")
    except Refusal:
        return None
    return place if isinstance(place, Path) and place.is_file() else None


def is_replaced(task: Task) -> bool:
    """Whether another task has since written a file of the same name."""
    if "result_url" not in task.options or task.state != Task.State.SUCCEEDED:
        return False
    later = Task.objects.filter(state=Task.State.SUCCEEDED, finished_at__gt=task.finished_at)
    return later.filter(options__result_url=task.options["result_url"]).exists()
