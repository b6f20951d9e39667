"""What Google says of a page, for templates."""

from typing import Any

from django import template

from knugi.models import Page
from knugi.models.google import Inspection
from knugi.search_console.google.verdicts import FAILED, REFUSED, fault_of

register = template.Library()


@register.inclusion_tag("knugi/search_console/verdict.html")
def google_verdict(page: Page) -> dict[str, Any]:
    said = Inspection.objects.filter(page=page).first()
    code, reason = (said and fault_of(said, page.url)) or ("", None)
    return {"page": page, "said": said, "fetch_fault": reason if code in (REFUSED, FAILED) else None}
