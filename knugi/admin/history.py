"""The history of the whole installation. That of one product or other row is in `StrictAdmin`."""

from typing import Any

from django.db.models import Q
from django.http import HttpResponse
from django.utils.translation import gettext as _

from knugi.admin.base import history_page, render_page
from knugi.admin.screens import screen
from knugi.models import HistoryEntry


@screen("history/", "history", superuser=True)
def history(request: Any) -> HttpResponse:
    entries, text = HistoryEntry.objects.all(), request.GET.get("q", "").strip()
    if text:
        of_product = Q(product_name__icontains=text) | Q(product__name__icontains=text, product__deleted=False)
        entries = entries.filter(of_product | Q(username__icontains=text))
    return render_page(request, "knugi/history/page.html", _("History"), entries=history_page(request, entries), q=text)
