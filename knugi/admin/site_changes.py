"""Site changes by day, and one of them with its pages."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _

from knugi.admin.base import named_product, of_named_client, parse_id, render_page
from knugi.admin.screens import screen
from knugi.findings.wording.window import window_words
from knugi.models import Change, Product, SiteChange
from knugi.page_texts.edits import TEXT
from knugi.site_changes.items import MOVED
from knugi.site_changes.reading import in_words, reached
from knugi.site_changes.wording import item_words

_PER_PAGE = 50


def by_day(request: Any, product: Product | None, most: int, number: str | None = None) -> dict[str, Any]:
    """One page of the user's site changes, the latest first, for `site_changes/days.html`."""
    rows = of_named_client(request, SiteChange.objects.visible_to(request.user)).order_by("-seen_at", "-pk")
    page = Paginator(rows.filter(product=product) if product else rows, most).get_page(number)
    told = in_words(page.object_list)  # type: ignore[arg-type]
    names = dict(Product.objects.filter(pk__in={each.product_id for each in told}).values_list("pk", "name"))
    shown = [{"told": each, "day": timezone.localdate(each.seen_at), "owner": names[each.product_id]} for each in told]
    return {"site_changes": shown, "page": page}


@screen("site-changes/", "site_changes", perm="knugi.view_change")
def site_changes(request: Any) -> HttpResponse:
    product = named_product(request)
    days = by_day(request, product, _PER_PAGE, request.GET.get("p"))
    return render_page(request, "knugi/site_changes/list.html", _("Site changes"), product=product, days=days)


@screen("site-changes/<int:pk>/", "site_change", perm="knugi.view_change")
def site_change(request: Any, pk: int) -> HttpResponse:
    """The pages are those of the item that is asked for, or else of the most important."""
    row = get_object_or_404(SiteChange.objects.visible_to(request.user), pk=pk)
    items = sorted(row.items.order_by("pk"), key=lambda each: reached(each).rank)
    chosen = get_object_or_404(row.items, pk=parse_id(request.GET.get("item") or str(items[0].pk if items else 0)))
    pages = chosen.pages.select_related("page").order_by("page")
    page = Paginator(pages, _PER_PAGE).get_page(request.GET.get("p"))
    field = "redirect" if chosen.field == MOVED else chosen.field
    own = Change.objects.filter(page__in=[each.page_id for each in page], field=field, seen_at__gte=row.seen_at)
    changes = {} if chosen.value else {(each.page_id, each.seen_at): each for each in own}
    return render_page(
        request,
        "knugi/site_changes/site_change.html",
        _("Site change"),
        product=row.product,
        window=window_words(row.last_good_at, row.seen_at, timezone.get_current_timezone(), dated=True),
        items=[(each.pk, reached(each).reach, item_words(reached(each).item)) for each in items],
        chosen=chosen,
        passage=chosen.value if chosen.field == TEXT else "",
        page=page,
        rows=[(each, changes.get((each.page_id, each.seen_at))) for each in page],
    )
