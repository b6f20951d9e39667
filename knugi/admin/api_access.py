"""A user's API tokens and share links. Superusers see and revoke everyone's."""

import shlex
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from knugi.admin.base import parse_id, render_page
from knugi.admin.screens import screen
from knugi.console_links import admin_url
from knugi.exports.tables import TABLES
from knugi.messages import Refusal
from knugi.models.api_access import ApiToken, ShareLink
from knugi.models.fields import say
from knugi.models.products import one_line
from knugi.web_api.credentials import revoke
from knugi.web_api.lists import filters_in_words
from knugi.web_api.share_links import create_share_link, moved_to_today
from knugi.web_api.tokens import create_token


class NameForm(forms.Form):
    name = forms.CharField(label=_("What it is for"), max_length=100, required=False, validators=[one_line])


@screen("api/", "api_access")
def api_access(request: Any) -> HttpResponse:
    """With `share` and a list's own query in its address, the form makes a share link instead of a token."""
    filters = request.GET.copy()
    table = filters.pop("share", [None])[-1]
    if table is not None and table not in TABLES:
        raise BadRequest("Unknown table")
    for action, model in (("revoke_token", ApiToken), ("revoke_link", ShareLink)):
        if action in request.POST:
            revoke(_visible(request, model).filter(pk=parse_id(request.POST[action])))
            messages.success(request, gettext("It is revoked."))
            return redirect("admin:api_access")
    form = NameForm(request.POST if "create" in request.POST else None)
    made = _create(request, form, table, filters) if form.is_valid() else {}
    links = _visible(request, ShareLink)
    # The secret is shown by this answer. A redirect would have to keep it in a cookie or the session.
    return render_page(
        request,
        "knugi/web_api/page.html",
        _("API and sharing"),
        form=NameForm() if made else form,
        sharing=table and _list(request.user, table, filters),
        tokens=_visible(request, ApiToken),
        links=[
            (link, _list(link.user, link.table, moved_to_today(QueryDict(link.filters), link.created_at)))
            for link in links
        ],
        curl=f'curl -H "Authorization: Bearer $KNUGI_TOKEN" {shlex.quote(settings.CONSOLE_URL + "/api/v1/findings")}',
        **made,
    )


def _create(request: Any, form: NameForm, table: str | None, filters: QueryDict) -> dict[str, Any]:
    name = form.cleaned_data["name"]
    if table is None:
        return {"secret": create_token(request.user, name)}
    try:
        address = create_share_link(request.user, table, filters, name)
    except Refusal as refusal:
        form.add_error(None, say(refusal.message))
        return {}
    return {"secret": address, "formula": f'=IMPORTDATA("{address}")'}


def _visible(request: Any, model: Any) -> QuerySet[Any]:
    rows = model.objects.select_related("user")
    return rows if request.user.is_superuser else rows.filter(user=request.user)


def _list(user: Any, table: str, filters: QueryDict) -> dict[str, Any]:
    options = TABLES[table].model._meta
    address = admin_url(f"knugi_{options.model_name}_changelist")
    return {
        "title": capfirst(options.verbose_name_plural),
        "url": f"{address}?{filters.urlencode()}",
        "filters": filters_in_words(user, TABLES[table], filters),
    }
