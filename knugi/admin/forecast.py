"""The forecast: a page of its own, whose content the schedule page loads into a card."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.utils import timezone
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import chosen_product, render_page
from knugi.admin.fields import WholeNumber
from knugi.admin.screens import screen
from knugi.forecast.forecasting import make_forecast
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
    forecast = make_forecast(timezone.now(), trial)
    form.fields["cap"].widget.attrs["placeholder"] = f"{forecast.cap:,}"
    own = next((outlook for outlook in forecast.outlooks if outlook.product == product), None)
    return render_page(
        request,
        template,
        title,
        product=product,
        form=form,
        is_trial=trial is not None,
        forecast=forecast,
        own=own,
        others=sorted((each for each in forecast.outlooks if each is not own), key=lambda each: not each.left),
        weekdays=WEEKDAYS_ABBR.values(),
        blanks=range(forecast.calendar[0].date.weekday()),
        busiest=max(day.pages for day in forecast.calendar),
    )
