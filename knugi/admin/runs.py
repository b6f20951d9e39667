"""Runs with their counts and logs, and results with their facts."""

from typing import Any

from django.contrib import admin
from django.contrib.humanize.templatetags.humanize import intcomma
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from knugi.admin import cells
from knugi.admin.base import ProductFilter, RecordAdmin, render_page
from knugi.admin.filters import StatusFilter, VerdictFilter
from knugi.admin.progress import OutcomeFilter, is_open_to
from knugi.admin.searching import SearchByPage
from knugi.admin.spot_checks import QuietResultFilter, QuietTaskFilter
from knugi.audit.codes import cause_words
from knugi.models import Change, Result, Run
from knugi.models.pages import GOOD_ANSWER

_SHOWN = 20
_LOG_LINES = 200


@admin.register(Run)
class RunAdmin(RecordAdmin):
    list_display = ["run", "product", "trigger", "progress", "failed", "postponed", "created"]
    list_filter = [ProductFilter, OutcomeFilter, "trigger", QuietTaskFilter]
    list_prefetch = ("product",)
    url_lookups = ("state",)
    ordering = ["-pk"]
    sortable_by = ()

    @admin.display(description=_("run"))
    def run(self, run: Run) -> str:
        return f"#{run.pk}"

    @admin.display(description=_("Progress"))
    def progress(self, run: Run) -> str:
        return render_to_string("knugi/parts/task_state.html", {"task": run})

    @admin.display(description=_("failed pages"))
    def failed(self, run: Run) -> str:
        return cells.badge(intcomma(run.broken), "bad") if run.broken else "0"

    @admin.display(description=_("created"))
    def created(self, run: Run) -> str:
        return cells.when(run.created_at)

    def detail(self, request: Any, row: Run) -> Any:
        results = row.results.order_by("-id").prefetch_related("page")
        return render_page(
            request,
            "knugi/runs/run.html",
            str(row),
            product=row.product,
            starter=(row.job_name or row.owner) if is_open_to(request.user, row) else None,
            run=row,
            changes=Change.objects.filter(result__run=row).count(),
            lines=list(row.lines.order_by("-id")[:_LOG_LINES])[::-1],
            failures=results.exclude(GOOD_ANSWER)[:_SHOWN] if row.broken else (),
            results=results[:_SHOWN],
        )


@admin.register(Result)
class ResultAdmin(SearchByPage, RecordAdmin):
    list_display = ["address", "product", "answer", "indexability", "elapsed_ms", "checked"]
    list_filter = [ProductFilter, StatusFilter, "outcome", VerdictFilter, "checked_at", QuietResultFilter]
    list_prefetch = ("page", "product")
    url_lookups = ("run", "page")
    ordering = ["-id"]
    sortable_by = ()
    empty_text = _("No results yet. Each page that a run crawls adds one.")

    @admin.display(description=_("page"))
    def address(self, result: Result) -> str:
        return cells.url_text(result.page.url)

    @admin.display(description=_("status"))
    def answer(self, result: Result) -> str:
        return cells.answer(result)

    @admin.display(description=_("indexability"))
    def indexability(self, result: Result) -> str:
        return cells.verdict(result.verdict)

    @admin.display(description=_("checked"))
    def checked(self, result: Result) -> str:
        return cells.when(result.checked_at)

    def detail(self, request: Any, row: Result) -> Any:
        cause = cause_words(row.cause) if row.cause else None
        return render_page(request, "knugi/runs/result.html", str(row), product=row.product, result=row, cause=cause)
