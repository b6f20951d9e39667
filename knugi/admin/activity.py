"""Activity: one list of all work, scheduled or by hand, and each task's page."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from knugi.admin.base import ProductFilter, RecordAdmin, parse_id, render_page
from knugi.admin.cells import NOTHING, badge, captioned, when
from knugi.admin.jobs import ask_before_deleting
from knugi.admin.progress import OutcomeFilter, is_open_to, linkable, may_cancel, preview_url, task_link
from knugi.admin.screens import screen
from knugi.admin.spot_checks import QuietTaskFilter
from knugi.console_links import admin_url
from knugi.exports.writers import FORMATS, spool_rows
from knugi.jobs.history import is_replaced, run_again, why_not_again, written_file
from knugi.messages import Refusal
from knugi.models import Run, Task
from knugi.models.fields import say
from knugi.models.jobs import Job, Report
from knugi.storage import short_address

_REPORT_ROWS = 200
_LOG_LINES = 500
_BUTTON = '<button class="button small" formaction="{}" name="next" value="{}">{}</button>'


class OwnerFilter(admin.SimpleListFilter):
    """Only superusers learn who else has an account."""

    title = _("owner")
    parameter_name = "owner_id"

    def lookups(self, request: Any, model_admin: Any) -> Iterable[tuple[Any, str]]:
        users = User.objects.filter(Q(is_staff=True) if request.user.is_superuser else Q(pk=request.user.pk))
        return users.order_by("username").values_list("pk", "username")

    def queryset(self, request: Any, queryset: Any) -> Any:
        return queryset.filter(owner=parse_id(text)) if (text := self.value()) else queryset


@admin.register(Task)
class ActivityAdmin(RecordAdmin):
    list_display_links = None
    list_filter = ["kind", OutcomeFilter, ProductFilter, OwnerFilter, "trigger", "created_at", QuietTaskFilter]
    list_select_related = ["product", "owner"]
    url_lookups = ("job", "state")
    search_fields = ["job_name"]
    search_help_text = _("Job name")
    ordering = ["-id"]
    sortable_by = ()
    actions = None
    empty_text = _("Crawls, imports and the tasks of jobs will be listed here.")

    def get_queryset(self, request: Any) -> Any:
        tasks = linkable(super().get_queryset(request))
        return tasks if request.user.is_superuser else tasks.filter(Q(job_name="") | Q(owner=request.user))

    def get_list_display(self, request: Any) -> Any:
        @admin.display(description=_("task"))
        def title(task: Any) -> str:
            error = Truncator(say(task.error) or " ".join(map(say, task.notes))).chars(160)
            named = captioned(task_link(request.user, task), task.job_name or task.get_trigger_display())
            return captioned(named, error)

        @admin.display(description=_("action"))
        def action(task: Task) -> str:
            if task.is_live and may_cancel(request.user, task):
                return format_html(_BUTTON, admin_url("task_cancel", task.pk), request.get_full_path(), _("Cancel"))
            if _may_repeat(request.user, task) and not why_not_again(task):
                return format_html(_BUTTON, admin_url("task_again", task.pk), "", _("Run again"))
            return ""

        return [title, "outcome", "whose", "timing", "attempts", "processed", action]

    @admin.display(description=_("product and owner"))
    def whose(self, task: Task) -> str:
        return captioned(task.product or NOTHING, task.owner or "")

    @admin.display(description=_("time and duration"))
    def timing(self, task: Task) -> str:
        return captioned(when(task.scheduled_at or task.created_at), _duration(task))

    @admin.display(description=_("Processed"))
    def processed(self, task: Task) -> str:
        return intcomma(task.done)

    @admin.display(description=_("state"))
    def outcome(self, task: Task) -> str:
        return badge(task.outcome_label, task.outcome)

    def change_view(self, request: Any, object_id: str, form_url: str = "", extra_context: Any = None) -> Any:
        crawls = Run.objects.visible_to(request.user).exclude(pk__in=self.get_queryset(request).values("pk"))
        if not request.user.is_superuser and crawls.filter(pk=parse_id(object_id)).exists():
            return redirect(admin_url("knugi_run_change", object_id))  # that of someone else's job
        return super().change_view(request, object_id)

    def detail(self, request: Any, row: Any) -> Any:
        report = Report.objects.filter(task=row).first()
        lines = list(row.lines.all()[: _LOG_LINES + 1])
        return render_page(
            request,
            "knugi/activity/task.html",
            str(row),
            opts=self.opts,
            task=row,
            job=Job.objects.visible_to(request.user).filter(pk=row.job_id).first(),
            run=Run.objects.filter(pk=row.pk if row.is_run else row.output.get("run")).first(),
            duration=_duration(row),
            may_repeat=_may_repeat(request.user, row) and not why_not_again(row),
            lines=lines[:_LOG_LINES],
            log_is_cut=len(lines) > _LOG_LINES,
            destination=short_address(row.options.get("result_url", ""), settings.DATA_DIR),
            file=written_file(row, request.user),
            is_replaced=is_replaced(row),
            preview=preview_url(request.user, row),
            report=report,
            report_rows=report and list(islice(report.rows(), _REPORT_ROWS)),
        )


def _duration(task: Task) -> str:
    if task.duration is None:
        return NOTHING
    minutes, seconds = divmod(max(0, round(task.duration.total_seconds())), 60)
    if minutes >= 60:
        return gettext("%(hours)s h %(minutes)s min") % {"hours": minutes // 60, "minutes": minutes % 60}
    if minutes:
        return gettext("%(minutes)s min %(seconds)s s") % {"minutes": minutes, "seconds": seconds}
    return gettext("%(seconds)s s") % {"seconds": seconds} if seconds else gettext("under 1 s")


def _may_repeat(user: Any, task: Task) -> bool:
    """It takes the permission that starting such work does."""
    if user.is_superuser:
        return True
    if task.job_name:
        return is_open_to(user, task) and user.has_perm("knugi.change_job")
    needed: dict[str, str] = {Task.Kind.CRAWL: "knugi.add_run", Task.Kind.IMPORT: "knugi.add_page"}
    return task.kind in needed and user.has_perm(needed[task.kind])


@screen("tasks/<int:pk>/again/", "task_again", perm="knugi.view_task")
@require_POST
def again(request: Any, pk: int) -> HttpResponse:
    task = get_object_or_404(Task.objects.visible_to(request.user), pk=pk)
    # Since this task ran, its job may have passed to another owner or product.
    is_lost = task.job_id and not Job.objects.visible_to(request.user).filter(pk=task.job_id).exists()
    if is_lost or not _may_repeat(request.user, task):
        raise PermissionDenied
    if task.job and not task.options.get("dry_run") and (question := ask_before_deleting(request, task.job)):
        return question
    try:
        task = run_again(task, request.user)
    except Refusal as refusal:
        messages.error(request, say(refusal.message))
    return redirect(admin_url("knugi_task_change", task.pk))


@screen("tasks/<int:pk>/report/", "task_report", superuser=True)
def download_report(request: Any, pk: int) -> FileResponse:
    report = get_object_or_404(Report.objects.filter(task__in=Task.objects.visible_to(request.user)), pk=pk)
    if (format := request.GET.get("format", "csv")) not in FORMATS:
        raise Http404
    file = spool_rows(format, report.columns, report.rows_with_times())
    return FileResponse(file, as_attachment=True, filename=f"{report.task.job_name}-{pk}.{format}")


@screen("tasks/<int:pk>/file/", "task_file", perm="knugi.view_task")
def download_file(request: Any, pk: int) -> FileResponse:
    if not (path := written_file(get_object_or_404(Task.objects.visible_to(request.user), pk=pk), request.user)):
        raise Http404
    return FileResponse(path.open("rb"), as_attachment=True)
