"""Discovery in the console: a product's switch, what it has found and left out, and switching it on for all."""

from itertools import groupby
from typing import Any, NamedTuple

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext
from django.views.decorators.http import require_POST

from knugi.admin.base import chosen_product, named_client, named_product, of_named_client, render_page
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.discovery.intake import MOST_COUNTED, Unread, bound_of
from knugi.discovery.pages import switch_discovery
from knugi.discovery.scope import Scope
from knugi.models import Product
from knugi.models.discovery import Discovery, Reason

_SHOWN = 20


class _Why(NamedTuple):
    """What was left out for one reason. `rows` are the largest patterns, and then some addresses that were read."""

    label: str
    number: int
    is_more: bool
    rows: list[Unread]


@screen("discovery/", "discovery", perm="knugi.change_product")
def discovery(request: Any) -> HttpResponse:
    template, title = "knugi/discovery/page.html", gettext("Discovery")
    if not (product := named_product(request) if request.method == "POST" else chosen_product(request)):
        return render_page(request, template, title)
    if request.method == "POST":
        if (wish := request.POST.get("discover")) in ("on", "off"):
            switch_discovery(Product.objects.filter(pk=product.pk), on=wish == "on")
            messages.success(request, gettext("Saved. It applies from the next run."))
        return redirect(admin_url("discovery", product_id=product.pk))
    scope, found = Scope(product), product.pages.current().filter(discovered=True)
    return render_page(
        request,
        template,
        title,
        product=product,
        state=scope.state,
        count=found.count(),
        unread=found.filter(on_trial=True).count(),
        bound=bound_of(scope),
        latest=found.order_by("-pk").only("url", "title")[:_SHOWN],
        left_out=_left_out(scope.state),
        most_counted=MOST_COUNTED,
    )


def _left_out(state: Discovery) -> list[_Why]:
    unread = sorted(map(Unread._make, state.unread), key=lambda row: (row.reason, -row.number, row.pattern))
    patterns = {reason: list(rows) for reason, rows in groupby(unread, lambda row: row.reason)}
    read = state.product.left_out.all()
    counts = dict(read.values_list("reason").annotate(Count("pk")))
    reasons = []
    for reason, label in Reason.choices:
        rows = patterns.get(reason, [])
        if number := sum(row.number for row in rows) + counts.get(reason, 0):
            urls = read.filter(reason=reason).order_by("url").values_list("url", flat=True)
            shown = rows[:_SHOWN] + [Unread(reason, "", 1, url) for url in (urls[:_SHOWN] if reason in counts else ())]
            reasons.append(_Why(str(label), number, any(row.number == MOST_COUNTED for row in rows), shown))
    return reasons


@screen("discovery/all/", "switch_on_discovery", perm="knugi.change_product")
@require_POST
def switch_on(request: Any) -> HttpResponse:
    count = switch_discovery(of_named_client(request, Product.objects.visible_to(request.user)), on=True)
    messages.success(request, gettext("Products that now discover linked pages too: %(count)s.") % {"count": count})
    return redirect(admin_url("index", client=named_client(request)))
