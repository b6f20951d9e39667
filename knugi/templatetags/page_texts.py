"""Edits of a page's text and a cause's HTML, for templates."""

from itertools import islice
from typing import Any

from django import template

from knugi.admin.page_texts import dates_around
from knugi.models import Change, Product
from knugi.models.texts import CauseHtml
from knugi.page_texts.diffs import diff

register = template.Library()

_LINES_OF_AN_EDIT = 10


@register.inclusion_tag("knugi/pages/edit.html")
def edit_diff(edit: Change) -> dict[str, Any]:
    lines = diff(edit.before.splitlines(), edit.after.splitlines())
    shown = list(islice(lines, _LINES_OF_AN_EDIT))
    return {"edit": edit, "lines": shown, "is_cut": next(lines, None) is not None, "dates": dates_around(edit.seen_at)}


@register.inclusion_tag("knugi/findings/html.html")
def cause_html(product: Product, code: str, key: str) -> dict[str, Any]:
    copies = CauseHtml.objects.select_related("page").defer("before", "after")
    return {"copy": copies.filter(product=product, code=code, key=key).first()}
