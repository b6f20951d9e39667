"""A product's monthly report: choosing it, commenting on it, reading it and downloading it."""

from datetime import date
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _
from django.views.decorators.clickjacking import xframe_options_sameorigin

from knugi.admin.base import chosen_product, exclusive_post, render_page
from knugi.admin.edit_forms import EditForm
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.messages import Refusal
from knugi.middleware import POLICY
from knugi.models import Product
from knugi.monthly_report.agency import LONGEST_COMMENT, comment_of, set_report_comment
from knugi.monthly_report.document import make_report
from knugi.monthly_report.months import month_before, parse_month

# The report carries its own styles and logo, and is shown in a frame of the console.
_DOCUMENT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'"
)


class CommentForm(EditForm, forms.Form):
    comment = forms.CharField(
        label=gettext_lazy("Comment for this month"),
        help_text=gettext_lazy("It follows the summary, in either language, and is part of the mailed report too."),
        required=False,
        max_length=LONGEST_COMMENT,
        widget=forms.Textarea(attrs={"rows": 3}),
    )


@screen("report/", "monthly_report", perm="knugi.view_finding")
@exclusive_post
def monthly_report(request: Any) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    if posted is not None and not request.user.has_perm("knugi.change_product"):
        raise PermissionDenied
    product, context = chosen_product(request), {}
    if product and (months := _months(product)):
        month, language = _choice(request, product)
        context = {"months": sorted({*months, month}, reverse=True), "month": month, "language": language}
        shown = {"product_id": product.pk, "month": f"{month:%Y-%m}", "language": language}
        form = CommentForm(posted, initial={"comment": comment_of(product, month)})
        page_url = admin_url("monthly_report", **shown)
        if form.is_valid():
            set_report_comment(product, f"{month:%Y-%m}", form.cleaned_data["comment"])
            messages.success(request, _("Saved."))
            return redirect(page_url)
        context |= {"form": form, "page_url": page_url, "file_url": admin_url("monthly_report_file", **shown)}
    title, template = _("Monthly report"), "knugi/monthly_report/page.html"
    response = render_page(request, template, title, product=product, languages=settings.LANGUAGES, **context)
    response["Content-Security-Policy"] = f"{POLICY}; frame-src 'self'"
    return response


@screen("report/file/", "monthly_report_file", perm="knugi.view_finding")
@xframe_options_sameorigin
def monthly_report_file(request: Any) -> HttpResponse:
    if not (product := chosen_product(request)):
        raise Http404
    document = make_report(product, *_choice(request, product))
    disposition = content_disposition_header("download" in request.GET, document.file_name)
    headers = {"Content-Security-Policy": _DOCUMENT_POLICY, "Content-Disposition": disposition}
    return HttpResponse(document.html, headers=headers)


def _months(product: Product) -> list[date]:
    """From this month back to the one in which it was added. There are none until a crawl has found something."""
    if not (product.daily_totals.exists() or product.results.exists() or product.findings.exists()):
        return []
    months = [product.schedule.today(timezone.now()).replace(day=1)]
    while months[-1] > product.schedule.today(product.created_at):
        months.append(month_before(months[-1]))
    return months


def _choice(request: Any, product: Product) -> tuple[date, str]:
    """By default the last full month, unless the product is newer, in the console's language."""
    today, language = product.schedule.today(timezone.now()), request.GET.get("language", get_language())
    try:
        month = parse_month(request.GET["month"]) if "month" in request.GET else (_months(product) or [today])[:2][-1]
    except Refusal as refusal:
        raise BadRequest("No such month") from refusal
    if month > today or language not in dict(settings.LANGUAGES):
        raise BadRequest("No such report")
    return month.replace(day=1), language
