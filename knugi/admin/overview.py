"""One product at a glance, and its coverage by schema type."""

from collections import Counter
from typing import Any

from django.contrib import admin, messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from knugi.admin.base import render_page
from knugi.admin.filters import answering
from knugi.admin.pages import PageAdmin
from knugi.admin.progress import linkable
from knugi.admin.screens import screen
from knugi.audit.codes.structured import STRUCTURED
from knugi.findings.causes import causes, worst_causes
from knugi.models import Finding, Page, Product, SearchFigures
from knugi.search_console.chart import recent_clicks_chart
from knugi.search_console.pages import add_unwatched_pages, unwatched_pages

_SHOWN = 5
_MOST_TYPES = 200


@screen("knugi/product/<int:pk>/overview/", "product", perm="knugi.view_product")
def overview(request: Any, pk: int) -> HttpResponse:
    product = _product(request, pk)
    verdicts = dict(product.pages.current().values_list("verdict").annotate(n=Count("*")).order_by("-n"))
    open_findings = product.findings.filter(state=Finding.State.OPEN)
    worst, more_causes = worst_causes(open_findings, most=_SHOWN, down_to=Finding.Severity.WARNING)
    tasks = linkable(product.tasks.visible_to(request.user)).filter(quiet=False)
    return render_page(
        request,
        "knugi/products/overview.html",
        product.name,
        product=product,
        pages=sum(verdicts.values()),
        verdicts=verdicts,
        severities=dict(open_findings.values_list("severity").annotate(Count("pk"))),
        causes=worst,
        more_causes=more_causes,
        live=tasks.live().order_by("id")[:_SHOWN],
        ended=tasks.exclude(finished_at=None).order_by("-id")[:_SHOWN],
        figures=SearchFigures.of(product),
        clicks=recent_clicks_chart(product),
        unwatched=list(unwatched_pages(product).items()),
        by_clicks=PageAdmin(Page, admin.site).most_clicked_first(request),
    )


@screen("knugi/product/<int:pk>/watch-visited/", "watch_visited", perm="knugi.add_page")
@require_POST
def watch_visited(request: Any, pk: int) -> HttpResponse:
    added = add_unwatched_pages(_product(request, pk))
    messages.success(request, _("Added pages: %(count)s") % {"count": f"{added:,}"})
    return redirect("admin:product", pk)


@screen("knugi/product/<int:pk>/coverage/", "coverage", perm="knugi.view_page")
def coverage(request: Any, pk: int) -> HttpResponse:
    product = _product(request, pk)
    combinations = dict(answering(product.pages.all()).values_list("schema_types").annotate(Count("pk")))
    types: Counter[str] = Counter()
    for names, pages in combinations.items():
        types.update(dict.fromkeys(filter(None, names.split("\n")), pages))
    return render_page(
        request,
        "knugi/products/coverage.html",
        _("Coverage by schema type"),
        product=product,
        pages=sum(combinations.values()),
        without=combinations.get("", 0),
        types=types.most_common(_MOST_TYPES),
        causes=causes(product.findings.filter(state=Finding.State.OPEN, code__in=STRUCTURED), most=50),
    )


def _product(request: Any, pk: int) -> Product:
    return get_object_or_404(Product.objects.visible_to(request.user).select_related("schedule"), pk=pk)
