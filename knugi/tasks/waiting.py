"""Why a live task makes no progress."""

from knugi.db.clock import Clock
from knugi.messages import Message
from knugi.models import QueuedPage, Task, Worker


def why_waiting(task: Task) -> Message | None:
    if not task.is_live:
        return None
    if not Worker.objects.filter(alive_until__gt=Clock().now()).exists():
        return Message("No Knugi process is at work. It goes on with the next pass, or when serve is started.")
    if not (first := QueuedPage.objects.filter(run_id=task.pk).select_related("host").order_by("page").first()):
        return None
    front = first.host.queue.order_by("rank", "id").first()
    if front and front.run_id != task.pk:
        return Message(
            "Another run goes first on %(host)s, which is asked for one page at a time.", host=first.host.name
        )
    if task.state == Task.State.QUEUED:
        return Message("It starts as soon as the next page of %(host)s may be fetched.", host=first.host.name)
    return None
