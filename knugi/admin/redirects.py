"""Redirect maps: upload one, see its result by fault, export it and keep it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import TO_FETCH_ANY_ADDRESS, chosen_product, parse_id, render_page
from knugi.admin.screens import screen
from knugi.admin.sources import EncodingField
from knugi.console_links import admin_url
from knugi.exports.writers import FORMATS, spool_rows
from knugi.messages import Refusal
from knugi.models import Product
from knugi.models.fields import say
from knugi.models.redirects import EXPORTED, RedirectMap
from knugi.redirects.maps import add_map, drop_map, keep_map, start_check
from knugi.redirects.outcome import MapOutcome
from knugi.redirects.scheduling import why_unwatched
from knugi.sources.formats import MAX_BYTES

_SHOWN_ROWS = 50
_TO_KEEP = (*TO_FETCH_ANY_ADDRESS, "knugi.change_product")


class MapForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_("Old and new addresses, as URLs or paths, in text, CSV or xlsx. Up to 100,000 rows."),
    )
    encoding = EncodingField()
    keep = forms.BooleanField(
        label=_("Keep this map"),
        required=False,
        help_text=_("It is then checked on run days in place of any other, and a redirect that stops is alerted."),
    )


@screen("redirects/", "redirects", perm="knugi.view_finding")
def redirects(request: Any) -> HttpResponse:
    product = chosen_product(request)
    maps = list(product.redirect_maps.order_by("-is_kept", "-pk")) if product else []
    shown = _named_map(request, product) if request.GET.get("map") else next(iter(maps), None)
    form = MapForm(*([request.POST, request.FILES] if request.POST.get("do") == "upload" else []))
    may_check, may_keep = request.user.has_perms(TO_FETCH_ANY_ADDRESS), request.user.has_perms(_TO_KEEP)
    if not may_keep:
        del form.fields["keep"]
    if request.method == "POST" and product:
        if not (may_keep if request.POST.get("do") in ("keep", "drop") else may_check):
            raise PermissionDenied
        if acted_on := _upload(request, product, form) if form.is_bound else _act(request, shown):
            return redirect(admin_url("redirects", product_id=product.pk, map=acted_on.pk))
    outcome = MapOutcome(shown) if shown else None
    return render_page(
        request,
        "knugi/redirects/maps.html",
        _("Redirect map"),
        product=product,
        form=form,
        maps=maps,
        map=shown,
        kept=next((each for each in maps if each.is_kept), None),
        unwatched=product and why_unwatched(product),
        task=shown and shown.tasks.order_by("pk").last(),
        outcome=outcome,
        faults=[(fault, fault.rows[:_SHOWN_ROWS]) for fault in outcome.faults] if outcome else [],
        shown_rows=_SHOWN_ROWS,
        may_check=may_check,
        may_keep=may_keep,
    )


@screen("redirects/export/", "redirects_export", perm="knugi.view_finding")
def export(request: Any) -> FileResponse:
    redirect_map = _named_map(request, chosen_product(request))
    if (format := request.GET.get("format", "csv")) not in FORMATS:
        raise BadRequest("Unknown format")
    rows = (list(row.as_exported().values()) for row in redirect_map.rows.order_by("pk").iterator())
    file = spool_rows(format, EXPORTED, rows)
    return FileResponse(file, as_attachment=True, filename=f"knugi-redirects-{redirect_map.pk}.{format}")


def _named_map(request: Any, product: Product | None) -> RedirectMap:
    return get_object_or_404(RedirectMap, product=product, pk=parse_id(request.GET.get("map", "")))


def _upload(request: Any, product: Product, form: MapForm) -> RedirectMap | None:
    if not form.is_valid():
        return None
    file = form.cleaned_data["file"]
    try:
        redirect_map = add_map(product, file.name, file.read(MAX_BYTES + 1), form.cleaned_data["encoding"])
    except Refusal as refusal:
        form.add_error("file", say(refusal.message))
        return None
    if form.cleaned_data.get("keep"):
        keep_map(redirect_map)
    start_check(redirect_map, request.user)
    return redirect_map


def _act(request: Any, redirect_map: RedirectMap | None) -> RedirectMap:
    action = request.POST.get("do")
    if not redirect_map or action not in ("check", "keep", "drop"):
        raise BadRequest("No such action or map")
    if action == "keep":
        keep_map(redirect_map)
    if action != "drop":
        start_check(redirect_map, request.user)
    elif redirect_map.is_kept:
        drop_map(redirect_map.product)
        messages.success(request, _("The map is no longer kept."))
    return redirect_map
