"""A page's text on two dates, and downloading a cause's HTML."""

from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import parse_id, render_page
from knugi.admin.screens import screen
from knugi.models import Page
from knugi.models.texts import CauseHtml
from knugi.net.compression import zstd
from knugi.page_texts.diffs import diff
from knugi.page_texts.edits import hunks_between, passages_of
from knugi.page_texts.versions import version_before

MOST_LINES = 500


class DatesForm(forms.Form):
    before = forms.DateField(label=_("Before"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    after = forms.DateField(label=_("After"), widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


def dates_around(moment: datetime) -> dict[str, date]:
    """Those between which the edits of a moment's day show."""
    day = timezone.localdate(moment)
    return {"before": day - timedelta(days=1), "after": day}


@screen("knugi/page/<str:page_id>/text/", "knugi_page_text", perm="knugi.view_page")
def compare_dates(request: Any, page_id: str) -> Any:
    if not request.user.has_perm("knugi.view_change"):
        raise PermissionDenied
    page = get_object_or_404(Page.objects.visible_to(request.user), pk=parse_id(page_id))
    times = list(page.text_versions.order_by("-seen_at").values_list("seen_at", flat=True))
    is_asked = request.GET.keys() & DatesForm.base_fields.keys()
    form = DatesForm(request.GET if is_asked or not times else dates_around(times[0]))
    context: dict[str, Any] = {"form": form, "versions": [(at, dates_around(at)) for at in times]}
    if times and form.is_valid():
        context |= _comparison(page, *sorted(form.cleaned_data.values()))
    title = _("Compare two dates")
    return render_page(request, "knugi/pages/compare_dates.html", title, product=page.product, page=page, **context)


def _comparison(page: Page, *days: date) -> dict[str, Any]:
    # The first and the last days of the calendar cannot be told in UTC.
    within = (min(max(day, date(1970, 1, 2)), timezone.localdate()) for day in days)
    ends = [timezone.make_aware(datetime.combine(day, time.max)) for day in within]
    before, after = (version_before(page, end) for end in ends)
    if not (before and after):
        return {}
    passages = passages_of(after.text)
    lines = (
        {"number": number, "follows": hunk.follows, "line": line}
        for number, hunk in enumerate(hunks_between(passages_of(before.text), passages))
        for line in diff(hunk.lost, hunk.gained)
    )
    return {
        "before": before,
        "after": after,
        "is_too_early": before.seen_at > ends[0],
        "lines": list(islice(lines, MOST_LINES)),
        "is_cut": next(lines, None) is not None,
        "passages": passages,
    }


@screen("cause-html/", "cause_html", perm="knugi.view_finding")
def download_html(request: Any) -> HttpResponse:
    """The file is named as text, so that opening it runs none of the site's scripts either."""
    copy = get_object_or_404(CauseHtml.objects.visible_to(request.user), pk=parse_id(request.GET.get("copy", "")))
    side = request.GET.get("side", "")
    if not (compressed := {"before": copy.before, "after": copy.after}.get(side)):
        raise Http404
    headers = {
        "Content-Disposition": content_disposition_header(True, f"{copy.code}-{side}.html.txt"),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(zstd.decompress(bytes(compressed)), "application/octet-stream", headers=headers)
