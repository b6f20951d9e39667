"""What decides a finding's severity in a product: the codes that it has raised or lowered, and its key pages."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from knugi.admin.base import chosen_product, go_back, named_product, parse_id, render_page
from knugi.admin.screens import screen
from knugi.audit.codes import CODES, title
from knugi.findings.priorities import set_code_severity, set_key_pages
from knugi.messages import Refusal
from knugi.models import Finding, Page, Product


def severity_choice(product: Product, code: str) -> dict[str, Any]:
    """For knugi/groups/severity_form.html."""
    chosen = product.code_severities.filter(code=code).values_list("severity", flat=True).first()
    return {"severities": Finding.Severity.choices, "chosen_severity": chosen}


@screen("severities/", "severities", perm="knugi.view_finding")
def severities(request: Any) -> HttpResponse:
    product = chosen_product(request)
    chosen = list(product.code_severities.filter(code__in=CODES).order_by("code")) if product else []
    return render_page(
        request,
        "knugi/groups/severities.html",
        _("Severities"),
        product=product,
        rows=[(each, title(each.code, "…"), Finding.Severity(CODES[each.code].severity)) for each in chosen],
        codes=[(code, title(code, "…")) for code in CODES],
        severities=Finding.Severity.choices,
    )


@screen("severities/set/", "set_severity", perm="knugi.change_product")
@require_POST
def set_severity(request: Any) -> HttpResponse:
    if not (product := named_product(request)):
        raise Http404
    try:
        set_code_severity(product, request.POST.get("code", ""), request.POST.get("severity") or None)
    except Refusal as refusal:
        raise BadRequest(refusal) from refusal
    messages.success(request, _("The severity was saved. It holds for open findings too."))
    return go_back(request)


@screen("key-page/", "key_page", perm="knugi.change_page")
@require_POST
def key_page(request: Any) -> HttpResponse:
    page = get_object_or_404(Page.objects.visible_to(request.user), pk=parse_id(request.POST.get("page_id", "")))
    mark_pages(request, [page.pk], marked="mark" in request.POST)
    return go_back(request)


def mark_pages(request: Any, page_ids: list[int], *, marked: bool) -> None:
    count = set_key_pages(page_ids, marked=marked)
    text = _("Marked key pages: %(count)s") if marked else _("Unmarked key pages: %(count)s")
    messages.success(request, text % {"count": count})
