"""Comparing a staging site with production: starting it, its result, and the staging settings."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from knugi.admin.base import TO_FETCH_ANY_ADDRESS, chosen_product, exclusive_post, parse_id, render_page
from knugi.admin.fields import WholeNumber
from knugi.admin.screens import screen
from knugi.admin.staging_form import StagingForm
from knugi.comparisons.outcome import ComparisonOutcome, summary
from knugi.comparisons.starting import change_staging, start_comparison
from knugi.console_links import admin_url
from knugi.messages import Refusal
from knugi.models import Task
from knugi.models.comparisons import Staging
from knugi.models.fields import say

_RECENT, _PAGES_AT_ONCE = 10, 50


class CompareForm(forms.Form):
    address = forms.CharField(
        label=_("Staging address"),
        widget=forms.TextInput(attrs={"placeholder": "https://staging.example.com/", "inputmode": "url"}),
    )
    limit = WholeNumber(
        label=_("Number of pages"),
        min_value=0,
        required=False,
        help_text=_("Empty takes the key pages and a sample of every page group. 0 takes all."),
    )
    ignore_robots = forms.BooleanField(label=_("Ignore staging’s robots.txt"), required=False)


@screen("compare/", "compare", perm="knugi.view_finding")
def compare(request: Any) -> HttpResponse:
    product = chosen_product(request)
    tasks = Task.objects.filter(product=product, kind=Task.Kind.COMPARE).order_by("-pk")
    recent = [ComparisonOutcome(task) for task in tasks[:_RECENT]]
    shown = get_object_or_404(tasks, pk=parse_id(text)) if (text := request.GET.get("task")) else tasks.first()
    is_posted, may_compare = request.method == "POST", request.user.has_perms(TO_FETCH_ANY_ADDRESS)
    form = CompareForm(request.POST if is_posted else None, initial=shown.options if shown else None)
    if not request.user.is_superuser:
        del form.fields["ignore_robots"]
    if is_posted and not may_compare:
        raise PermissionDenied
    if product and form.is_valid():
        try:
            task = start_comparison(product, owner=request.user, **form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, say(refusal.message))
        else:
            return redirect(admin_url("compare", product_id=product.pk, task=task.pk))
    outcome = ComparisonOutcome(shown) if shown and not is_posted else None
    return render_page(
        request,
        "knugi/comparisons/compare.html",
        _("Compare with staging"),
        product=product,
        form=form,
        may_compare=may_compare,
        recent=recent,
        outcome=outcome,
        summary=outcome and summary(outcome),
        pages=outcome and Paginator(outcome.pages, _PAGES_AT_ONCE).get_page(request.GET.get("p")),
    )


@screen("compare/settings/", "staging", perm="knugi.change_product")
@sensitive_post_parameters("secret_value")
@exclusive_post
def staging_settings(request: Any) -> HttpResponse:
    form = None
    if product := chosen_product(request):
        data = request.POST if request.method == "POST" else None
        form = StagingForm(data, instance=Staging.of(product), is_superuser=request.user.is_superuser)
        if form.is_valid():
            change_staging(product, **form.cleaned_data)
            messages.success(request, _("The staging settings were saved."))
            return redirect(admin_url("compare", product_id=product.pk))
    return render_page(request, "knugi/comparisons/settings.html", _("Staging settings"), product=product, form=form)
