"""What the console says about jobs before something is deleted."""

import hashlib
import json
from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext as _

from knugi.admin.base import render_page
from knugi.admin.jobs_form import SOMEONE_ELSES
from knugi.jobs.kinds.delete import deletions_of
from knugi.models.jobs import Job, JobQuerySet


def ask_before_deleting(request: Any, job: Job) -> HttpResponse | None:
    """The question, or None if the job may run. An answer holds only for the deletions as they were shown."""
    own = Job.objects.visible_to(request.user)
    deletions = [each for each in deletions_of(job) if own.filter(pk=each.pk).exists()]
    shown = json.dumps([(each.pk, each.product_id, each.options) for each in deletions], sort_keys=True)
    answer = hashlib.sha256(shown.encode()).hexdigest()
    if not deletions or request.POST.get("confirmed") == answer:
        return None
    title = _("Run %(job)s, and delete for good?") % {"job": job.name}
    return render_page(request, "knugi/jobs/confirm_deletion.html", title, job=job, deletions=deletions, answer=answer)


def name_followers(user: Any, followers: JobQuerySet) -> list[Any]:
    """For knugi/jobs/followers.html."""
    own = set(followers.visible_to(user))
    return [job.name if job in own else SOMEONE_ELSES for job in followers]
