"""The changed findings that an export by window sends beside those that were opened in its span.

A change has a revision but no time. So each task keeps in its output the revisions from and to which it has sent.
"""

from datetime import datetime

from django.db.models import Max, QuerySet

from knugi.exports.tables import Table
from knugi.models import Finding, Task
from knugi.tasks.work import Work


def changed_findings(work: Work, table: Table, opened_before: datetime) -> QuerySet[Finding]:
    task = work.task
    succeeded = Task.objects.filter(job=task.job_id, product=task.product_id, state=Task.State.SUCCEEDED)
    sent = succeeded.filter(output__has_key="revisions")
    if original := sent.filter(scheduled_at=task.scheduled_at).order_by("id").first():
        start, end = original.output["revisions"]
    else:
        end = Finding.objects.aggregate(newest=Max(table.position, default=0))["newest"]
        earlier = sent.filter(scheduled_at__lte=task.last_scheduled_at) if task.last_scheduled_at else sent.none()
        if previous := earlier.order_by("-scheduled_at", "id").first():
            start = previous.output["revisions"][1]
        else:  # a job that has sent nothing has nothing to correct
            start = 0 if succeeded.exists() else end
    task.output["revisions"] = [start, end]
    return table.select(task.product, until=opened_before).filter(table.after(start), revision__lte=end)
