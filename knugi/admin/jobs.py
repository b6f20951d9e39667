"""Named jobs: their list, their form, running or pausing one, and what is asked before a deletion."""

import hashlib
import json
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from knugi.admin.base import ListAdmin, ProductFilter, exclusive_post, named_product, parse_id, render_page
from knugi.admin.cells import NOTHING, badge, when
from knugi.admin.filters import yes_or_no
from knugi.admin.jobs_form import SOMEONE_ELSES, JobForm
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.exports.moments import parse_moment
from knugi.jobs.editing import delete_job, rescheduled, update_job
from knugi.jobs.firing import fire_by_hand, fire_dry_run
from knugi.jobs.kinds import kind_of
from knugi.jobs.kinds.delete import deletions_of
from knugi.jobs.ticks import coarse_ticks, tick_gap
from knugi.messages import Refusal
from knugi.models import Product, Task
from knugi.models.fields import say
from knugi.models.jobs import Job, JobQuerySet
from knugi.models.tasks import OUTCOME, OUTCOME_LABELS

_HISTORY_ROWS = 10
_MONTHLY = "0 9 1 * *"


@admin.register(Job)
class JobAdmin(ListAdmin):
    list_display = ["name", "kind", "product", "fires", "next_time", "last_task", "owner"]
    list_filter = ["kind", ProductFilter, ("paused", yes_or_no(_("state"), _("Paused"), _("Not paused")))]
    list_select_related = ["product", "owner"]
    search_fields = ["name", "comment"]
    search_help_text = _("Name or comment")
    actions = None

    def get_queryset(self, request: Any) -> Any:
        last = Task.objects.filter(job=OuterRef("pk")).order_by("-id").values(told=OUTCOME)[:1]
        leader = Job.objects.visible_to(request.user).filter(pk=OuterRef("after")).values("name")
        return super().get_queryset(request).annotate(last_state=Subquery(last), leader=Subquery(leader))

    @admin.display(description=_("schedule"))
    def fires(self, job: Any) -> str:
        after = gettext("after %(job)s") % {"job": job.leader or SOMEONE_ELSES} if job.after_id else ""
        if job.schedule:
            return format_html("<code>{}</code> {}", job.schedule, after)
        return after or gettext("by hand only")

    @admin.display(description=_("next time"), ordering="next_at")
    def next_time(self, job: Job) -> str:
        return badge(_("Paused"), "warn") if job.paused else when(job.next_at, job.zone)

    @admin.display(description=_("last task"))
    def last_task(self, job: Any) -> str:
        return badge(OUTCOME_LABELS[job.last_state], job.last_state) if job.last_state else NOTHING

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        response = super().changelist_view(request, extra_context)
        if changelist := getattr(response, "context_data", {}).get("cl"):
            now = timezone.localtime()
            gap = tick_gap(now)
            notices: dict[str, list[str]] = {}
            for job in changelist.result_list:
                if notice := coarse_ticks(job, gap, now):
                    notices.setdefault(say(notice), []).append(job.name)
            response.context_data["notices"] = notices
        return response

    def add_view(self, request: Any, form_url: str = "", extra_context: Any = None) -> Any:
        if not self.has_add_permission(request):
            raise PermissionDenied
        product = named_product(request)
        job = Job(owner=request.user, product=product or _only_product(request.user), kind=request.GET.get("kind", ""))
        if job.kind == Task.Kind.REPORT:
            job.schedule = _MONTHLY
        return self._form(request, job, _("Add a job"), product=product)

    @method_decorator(exclusive_post)
    def change_view(self, request: Any, object_id: str, form_url: str = "", extra_context: Any = None) -> Any:
        may_change = self.has_change_permission(request)
        if not (may_change or (self.has_view_permission(request) and request.method != "POST")):
            raise PermissionDenied
        job = get_object_or_404(self.get_queryset(request), pk=parse_id(object_id))
        history = job.tasks.visible_to(request.user).order_by("-id")[:_HISTORY_ROWS]
        return self._form(request, job, job.name, history=history, caution=kind_of(job.kind).caution(job))

    def _form(self, request: Any, job: Job, title: Any, **context: Any) -> HttpResponse:
        form = JobForm(request.user, job, request.POST if request.method == "POST" else None)
        if saved := form.save():
            messages.success(request, gettext("Saved %(job)s.") % {"job": saved.name})
            return redirect(admin_url("knugi_job_change", saved.pk))
        editable = not job.pk or self.has_change_permission(request)
        context |= _next_times(job, form.data) | {"job": job, "form": form, "editable": editable, "opts": self.opts}
        return render_page(request, "knugi/jobs/form.html", title, **context)

    def render_delete_form(self, request: Any, context: Any) -> Any:
        context["followers"] = name_followers(request.user, Job.objects.kept().filter(after=context["object"]))
        return super().render_delete_form(request, context)

    def delete_model(self, request: Any, obj: Job) -> None:
        if delete_job(obj):
            messages.warning(request, _("The jobs that ran after it no longer do."))


def _only_product(user: Any) -> Product | None:
    """For a member who has no other to choose. A superuser's job may belong to none."""
    products = list(Product.objects.visible_to(user)[:2])
    return products[0] if len(products) == 1 and not user.is_superuser else None


def _next_times(job: Job, typed: Any) -> dict[str, Any]:
    """Of the job as it would be with what is typed into the form."""
    now = timezone.localtime()
    try:
        job = rescheduled(job, typed)
    except ValidationError as error:
        return {"schedule_error": " ".join(error.messages)}
    return {"times": job.next_times(now), "coarse": coarse_ticks(job, tick_gap(now), now)}


def _job(request: Any, pk: int) -> Job:
    return get_object_or_404(Job.objects.visible_to(request.user), pk=pk)


@screen("jobs/times/", "job_times", perm="knugi.view_job")
def times(request: Any) -> HttpResponse:
    job = _job(request, parse_id(request.GET["job"])) if request.GET.get("job") else Job()
    return render(request, "knugi/jobs/times.html", _next_times(job, request.GET))


@screen("jobs/<int:pk>/pause/", "job_pause", perm="knugi.change_job")
@require_POST
def pause(request: Any, pk: int) -> HttpResponse:
    job = update_job(_job(request, pk), paused="resume" not in request.POST)
    messages.success(request, _("Paused. Everything is kept.") if job.paused else _("Resumed."))
    return redirect(admin_url("knugi_job_change", pk))


@screen("jobs/<int:pk>/run/", "job_run", perm="knugi.change_job")
@require_POST
def run(request: Any, pk: int) -> HttpResponse:
    job, at = _job(request, pk), request.POST.get("at", "").strip()
    if "dry_run" not in request.POST and (question := ask_before_deleting(request, job)):
        return question
    fire = fire_dry_run if "dry_run" in request.POST else fire_by_hand
    try:
        task = fire(job, parse_moment(at, job.zone) if at else None)
    except Refusal as refusal:
        messages.error(request, say(refusal.message))
        return redirect(admin_url("knugi_job_change", pk))
    if request.user.has_perm("knugi.view_task"):
        return redirect(admin_url("knugi_task_change", task.pk))
    return redirect(admin_url("knugi_job_change", pk))


def ask_before_deleting(request: Any, job: Job) -> HttpResponse | None:
    """The question, or None if the job may run. An answer holds only for the deletions as they were shown."""
    own = Job.objects.visible_to(request.user)
    deletions = [each for each in deletions_of(job) if own.filter(pk=each.pk).exists()]
    shown = json.dumps([(each.pk, each.product_id, each.options) for each in deletions], sort_keys=True)
    answer = hashlib.sha256(shown.encode()).hexdigest()
    if not deletions or request.POST.get("confirmed") == answer:
        return None
    title = gettext("Run %(job)s, and delete for good?") % {"job": job.name}
    return render_page(request, "knugi/jobs/confirm_deletion.html", title, job=job, deletions=deletions, answer=answer)


def name_followers(user: Any, followers: JobQuerySet) -> list[Any]:
    """For knugi/jobs/followers.html."""
    own = set(followers.visible_to(user))
    return [job.name if job in own else SOMEONE_ELSES for job in followers]
