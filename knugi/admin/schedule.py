"""The schedule page: a product's run days, the cap, and the crontab line."""

from copy import copy
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from knugi.admin.base import chosen_product, exclusive_post, render_page
from knugi.admin.schedule_forms import CapForm, ScheduleForm
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.crontab.line import crontab_line
from knugi.messages import Refusal
from knugi.models import AppSettings, Pass

_PASSES_A_DAY = 24


@screen("schedule/", "schedule", superuser=True)
@exclusive_post
def schedule(request: Any) -> HttpResponse:
    product, settings = chosen_product(request), AppSettings.load()
    action = request.POST.get("action")
    posted = {action: request.POST}
    # A form writes what was typed into its row, while the rest of the page must show what is stored.
    forms: dict[str, Any] = {"global": CapForm(posted.get("global"), instance=copy(settings))}
    if product:
        forms["schedule"] = ScheduleForm(posted.get("schedule"), copy(product.schedule))

    if request.method == "POST":
        if action not in forms:
            raise BadRequest("No such form")
        if forms[action].is_valid():
            forms[action].apply()
            messages.success(request, _("The cap was saved.") if action == "global" else _("The schedule was saved."))
            return redirect(admin_url("schedule", product_id=product and product.pk))
        if not forms[action].is_stale:
            messages.error(request, _("Nothing was saved. Correct the marked field."))

    return render_page(
        request,
        "knugi/schedule/page.html",
        _("Cron schedule"),
        product=product,
        schedule_form=forms.get("schedule"),
        cap_form=forms["global"],
        cap=settings.cap,
        cap_a_day=settings.cron_max_urls_per_run * _PASSES_A_DAY,
        zones=_zones(),
        last_pass=Pass.objects.order_by("started_at").last(),
        **crontab(),
    )


def crontab() -> dict[str, Any]:
    try:
        return {"crontab_line": crontab_line()}
    except Refusal as refusal:
        return {"crontab_trouble": refusal.message}


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
