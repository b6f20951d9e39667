"""The forecast: a page of its own, whose content the schedule page loads into a card."""

import secrets
from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils import timezone
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import chosen_product, render_page
from knugi.admin.cells import admin_url
from knugi.admin.fields import WholeNumber
from knugi.admin.screens import screen
from knugi.forecast.outlooks import Forecast
from knugi.forecast.steps import next_step
from knugi.models import Product
from knugi.models.installation import MAX_CAP


class TrialForm(forms.Form):
    cap = WholeNumber(label=_("Try another cap"), min_value=0, max_value=MAX_CAP, required=False)


@screen("schedule/forecast/", "forecast", superuser=True)
def forecast_page(request: Any) -> HttpResponse:
    title, template = _("Forecast for the coming month"), "knugi/forecast/page.html"
    if not (product := chosen_product(request)):
        return render_page(request, template, title)
    form = TrialForm(request.GET, auto_id="trial_%s")
    trial = form.cleaned_data["cap"] if form.is_valid() else None
    ticket = request.GET.get("ticket") or secrets.token_hex(8)
    step = next_step(ticket, timezone.now(), trial)
    form.fields["cap"].widget.attrs["placeholder"] = f"{step.cap:,}"
    return render_page(
        request,
        template,
        title,
        product=product,
        form=form,
        is_trial=trial is not None,
        step=step,
        rest=admin_url("forecast", product_id=product.pk, cap=request.GET.get("cap"), ticket=ticket),
        **(_laid_out(step.forecast, product) if step.forecast else {}),
    )


def _laid_out(forecast: Forecast, product: Product) -> dict[str, Any]:
    own = next((outlook for outlook in forecast.outlooks if outlook.product == product), None)
    return {
        "forecast": forecast,
        "own": own,
        "others": sorted((each for each in forecast.outlooks if each is not own), key=lambda each: not each.left),
        "weekdays": WEEKDAYS_ABBR.values(),
        "blanks": range(forecast.calendar[0].date.weekday()),
        "busiest": max(day.pages for day in forecast.calendar),
    }
