"""Spot checks in the console: a product's screen, switching them on, and keeping quiet ones out of the lists."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from knugi.admin.base import render_page
from knugi.admin.screens import screen
from knugi.models import Product, SpotState, Task
from knugi.spot_checks.robots_history import robots_changes
from knugi.spot_checks.starting import switch_on_spot_checks


@screen("knugi/product/<int:pk>/spot-checks/", "spot_checks", perm="knugi.view_product")
def spot_checks(request: Any, pk: int) -> HttpResponse:
    product = get_object_or_404(Product.objects.visible_to(request.user).select_related("schedule"), pk=pk)
    return render_page(
        request,
        "knugi/spot_checks/page.html",
        gettext("Spot checks"),
        product=product,
        state=SpotState.objects.filter(product=product).first(),
        robots=product.robots_versions.order_by("pk").last(),
        changes=robots_changes(product),
    )


@screen("schedule/spot-checks/", "switch_on_spot_checks", superuser=True)
@require_POST
def switch_on(request: Any) -> HttpResponse:
    count = switch_on_spot_checks(Product.objects.visible_to(request.user))
    messages.success(request, gettext("Products that now have spot checks too: %(count)s.") % {"count": count})
    return redirect("admin:index")


class QuietTaskFilter(admin.SimpleListFilter):
    """Leaves out what quiet spot checks made, unless the user asks for it, or for one run or for spot checks."""

    title = _("quiet spot checks")
    parameter_name = "spot_checks"

    def lookups(self, request: Any, model_admin: Any) -> Iterable[tuple[Any, Any]]:
        return [("all", _("Shown"))]

    def choices(self, changelist: Any) -> Any:
        unfiltered, *others = super().choices(changelist)
        return [unfiltered | {"display": _("Hidden")}, *others]

    def queryset(self, request: Any, queryset: Any) -> Any:
        asks_for_them = any(name.split("__")[0] in ("run", "trigger") for name in request.GET)
        return queryset if self.value() or asks_for_them else self.without_quiet(queryset)

    def without_quiet(self, queryset: Any) -> Any:
        return queryset.filter(quiet=False)


class QuietResultFilter(QuietTaskFilter):
    def without_quiet(self, queryset: Any) -> Any:
        return queryset.exclude(Exists(Task.objects.filter(pk=OuterRef("run"), quiet=True)))
