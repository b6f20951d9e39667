"""Findings, changes and structured data in words, for templates."""

from typing import Any

from django import template
from django.utils import timezone

from knugi.audit import codes
from knugi.audit.records import Problem
from knugi.audit.structured.tree import tree_rows
from knugi.cause_work.assigning import count_open_causes
from knugi.console_links import admin_url
from knugi.extract import PageFacts
from knugi.findings.causes import Cause, ProductCause
from knugi.findings.wording.differences import value_text
from knugi.models import Finding
from knugi.models.fields import say

register = template.Library()
register.filter(value_text)


@register.filter
def advice(code: str, key: str) -> str:
    return say(codes.advice(code, key))


@register.filter
def console_advice(code: str, key: str) -> str:
    return say(codes.console_advice(code, key))


@register.filter
def code_title(code: str, key: str) -> str:
    return say(codes.title(code, key or "…"))


@register.filter
def field_words(field: str) -> str:
    return say(codes.field_words(field))


@register.filter
def as_finding(problem: Problem) -> Finding:
    """An unsaved one, which can put itself into words."""
    return Finding(**problem._asdict(), severity=codes.CODES[problem.code].severity)


@register.inclusion_tag("knugi/pages/tree.html")
def structured_data(facts: PageFacts) -> dict[str, Any]:
    return {"rows": tree_rows(facts, timezone.now()), "facts": facts}


@register.filter
def pairs(crawled: dict[str, Any]) -> Any:
    """In a template, `.items` would find a key of that name first, and a page chooses these keys."""
    return crawled.items()


@register.filter
def assignee_among(cause: Cause, assignees: dict[ProductCause, str]) -> str:
    return assignees.get((cause.product.pk, cause.code, cause.key), "")


@register.inclusion_tag("knugi/findings/assigned.html")
def assigned_causes(user: Any) -> dict[str, Any]:
    """This is how an assignee is told who gets no mail."""
    return {"causes": count_open_causes(user)}


@register.simple_tag
def cause_url(cause: Cause, tray: str = "") -> str:
    """The list of its findings: those in a tray of the inbox, or else all that are open."""
    which: dict[str, str] = {"tray": tray} if tray else {"state__exact": Finding.State.OPEN}
    which["from_first_crawl"] = str(int(cause.from_first_crawl))
    return admin_url("knugi_finding_changelist", product_id=cause.product.pk, code=cause.code, key=cause.key, **which)
