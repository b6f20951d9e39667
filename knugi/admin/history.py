"""The history of the whole installation. That of one product or other row is in `StrictAdmin`."""

from typing import Any

from django.contrib.auth.models import User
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
        entries = entries.filter(of_product | _of_users(text))
    return render_page(request, "knugi/history/page.html", _("History"), entries=history_page(request, entries), q=text)


def _of_users(text: str) -> Q:
    """What these users did, and what was done to them. One that was renamed or deleted is found by any name it had."""
    about_users = HistoryEntry.objects.filter(subject_type="user")
    naming = about_users.filter(action__0__icontains="the user %(name)s", action__1__name__icontains=text)
    users = User.objects.filter(username__icontains=text).values("pk")
    done_to_them = Q(subject_type="user") & (Q(subject_id__in=users) | Q(subject_id__in=naming.values("subject_id")))
    return Q(username__icontains=text) | Q(user__in=users) | done_to_them
