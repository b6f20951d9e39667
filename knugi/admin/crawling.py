"""Crawl now: a whole product, or chosen pages."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import chosen_product, parse_id, render_page
from knugi.admin.fields import WholeNumber
from knugi.admin.screens import screen
from knugi.admin.submissions import FORM_ID
from knugi.crawl.runs import start_run
from knugi.messages import Refusal
from knugi.models import Page, Product, Run
from knugi.models.fields import say
from knugi.models.schedules import MAX_INTERVAL


class IntervalForm(forms.Form):
    interval_seconds = WholeNumber(
        label=_("Crawl interval (seconds)"),
        min_value=0,
        max_value=MAX_INTERVAL,
        required=False,
        help_text=_("The pause between two pages of one host, for this run only. Empty means the product’s own."),
    )


@screen("knugi/run/now/", "crawl_now", perm="knugi.add_run")
def crawl_now(request: Any) -> HttpResponse:
    """`?product_id=`, and `&page_id=` for one of its pages or any number of `&group=` for those groups."""
    if not (product := chosen_product(request)):
        return _ask_or_start(request, [], Page.objects.none(), start=False)
    pages = product.pages.current()
    if groups := request.GET.getlist("group"):
        pages = pages.filter(group__in=[parse_id(text) for text in groups])
    if text := request.GET.get("page_id"):
        pages = product.pages.filter(pk=get_object_or_404(product.pages, pk=parse_id(text)).pk)
    return _ask_or_start(request, [product], pages, start=request.method == "POST")


def crawl_pages(request: Any, pages: QuerySet[Page]) -> HttpResponse:
    """A list's action. Each product among the pages gets a run."""
    pages = pages.order_by()
    products = list(Product.objects.filter(pk__in=pages.values("product")).select_related("schedule"))
    return _ask_or_start(request, products, pages, start="confirmed" in request.POST)


def _ask_or_start(request: Any, products: list[Product], pages: QuerySet[Page], *, start: bool) -> HttpResponse:
    initial = {"interval_seconds": products[0].schedule.interval_seconds} if len(products) == 1 else {}
    form = IntervalForm(request.POST if start else None, initial=initial)
    live = list(Run.objects.live().without_spot_checks().filter(product__in=products).order_by("pk"))
    # A crawl that has begun since the form was opened is asked about too. A script sends no form id, and is not asked.
    is_agreed = FORM_ID not in request.POST or {str(run.pk) for run in live} <= set(request.POST.getlist("despite"))
    if form.is_valid() and is_agreed:
        interval = form.cleaned_data["interval_seconds"]
        try:
            runs = [start_run(product, pages, interval=interval, owner=request.user) for product in products]
        except Refusal as refusal:
            messages.error(request, say(refusal.message))
        else:
            if len(runs) == 1:
                return redirect("admin:knugi_run_change", runs[0].pk)
            return redirect("admin:knugi_run_changelist")
    context = {"form": form, "products": products, "pages": pages.count(), "live": live}
    if len(products) == 1:
        context["product"] = products[0]
    return render_page(request, "knugi/runs/crawl_now.html", _("Crawl now"), **context)
