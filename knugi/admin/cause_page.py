"""A cause's page, which is the list of findings narrowed to one code and key of one product."""

from copy import copy
from datetime import date
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import QueryDict

from knugi.admin.base import parse_id
from knugi.admin.cause_work import work_context
from knugi.admin.severities import severity_choice
from knugi.audit.codes import CODES, About, console_advice, key_words, title
from knugi.console_links import admin_url
from knugi.findings.causes import TRAYS, causes, in_tray
from knugi.findings.incidents.wording import incident_row
from knugi.findings.wording import POINTING_PAGES
from knugi.findings.wording.ticket import ticket
from knugi.findings.wording.window import window_words
from knugi.models import Finding, IncidentState, Product
from knugi.models.fields import say

_URLS_IN_A_TICKET = 10
_INCIDENTS_SHOWN = 10
# The filters that links to a cause carry, and that its findings cease to pass as time goes by.
_PASSING_FILTERS = {"tray", "state__exact", "severity__exact", "from_first_crawl"}


def listed_findings(request: Any, query: str) -> QuerySet[Finding]:
    """Those that the list of findings shows this user for a query string."""
    listing = copy(request)
    listing.GET, listing.META = QueryDict(query), request.META | {"QUERY_STRING": query.replace("\0", "%00")}
    finding_admin: Any = admin.site.get_model_admin(Finding)
    return finding_admin.selection(listing)


def findings_to_act_on(request: Any) -> QuerySet[Finding]:
    """Those that were listed on the screen from which a form was posted."""
    try:
        return listed_findings(request, request.POST.get("listed", ""))
    except IncorrectLookupParameters as error:
        raise BadRequest("No such filter") from error


def cause_context(request: Any, product: Product, code: str, key: str) -> dict[str, Any]:
    """When a link's filters match nothing any more, they are taken out of the request, so the cause shows as it is."""
    try:
        is_widened = _is_outdated(request)
        if is_widened:
            request.GET = request.GET.copy()
            for name in _PASSING_FILTERS:
                request.GET.pop(name, None)
        listed = listed_findings(request, request.GET.urlencode())
    except IncorrectLookupParameters:  # the list deals with these
        return {}
    of_cause = product.findings.filter(code=code, key=key)
    standing = set(product.accepted_codes.filter(code=code).values_list("key", flat=True))
    cause = {
        "code": code,
        "key": key,
        "key_words": say(key_words(code, key)),
        "advice": console_advice(code, key),
        "is_of_source": CODES[code].about == About.SOURCE,
        "is_of_redirect_map": CODES[code].about == About.REDIRECT_ROW,
        "is_of_product": Finding.Kind.PRODUCT in of_cause.order_by().values_list("subject_kind", flat=True)[:1],
        "listed": request.GET.urlencode(),
        "is_widened": is_widened,
        "can_be_checked": of_cause.filter(state=Finding.State.OPEN).exists(),
        "any_open": listed.filter(state=Finding.State.OPEN).exists(),
        "any_accepted": listed.filter(state=Finding.State.ACCEPTED).exists(),
        "lists_all": not of_cause.filter(resolved_at=None).exclude(pk__in=listed.values("pk")).exists(),
        "code_accepted": "" in standing,
        "always_accepted": bool(key) and key in standing,
        "incidents": _incidents(request, product, code, key),
    }
    context = {"title": say(title(code, key)), "cause": cause} | work_context(product, code, key)
    return context | severity_choice(product, code) | _told(request, of_cause)


def _is_outdated(request: Any) -> bool:
    """A form acts on what its screen listed, so a post is widened only if that screen was."""
    if request.method == "POST":
        return "widened" in request.POST
    is_link = request.GET.keys() & _PASSING_FILTERS and not request.GET.keys() & {"q", "group"}
    return bool(is_link) and not listed_findings(request, request.GET.urlencode()).exists()


def _incidents(request: Any, product: Product, code: str, key: str) -> list[dict[str, Any]]:
    """The one that the address names, or else the latest."""
    incidents = product.incidents.filter(code=code, key=key)
    if "incident" in request.GET:
        incidents = incidents.filter(pk=parse_id(request.GET["incident"]))
    own = Finding.objects.filter(incident=OuterRef("incident"))
    ended = own.exclude(resolved_at=None)
    states: Any = (
        IncidentState.objects.filter(incident__in=incidents)
        .as_of(date.max)
        .annotate(
            has_false_alarm=Exists(own.filter(false_alarm=True)),
            may_undo=Exists(ended.filter(false_alarm=True)),
            may_dismiss=Exists(ended.filter(false_alarm=False, accepted_at=None)),
        )
    )
    states = states.filter(Q(subjects__gt=0) | Q(has_false_alarm=True))
    zone = product.schedule.zone
    return [
        incident_row(state)
        | {
            "window": window_words(state.incident.last_good_at, state.incident.broken_by, zone, dated=True),
            "state": state,
            "link": _link(product.pk, code, key, state.incident_id),
        }
        for state in states.select_related("incident").order_by("-incident__found_at")[:_INCIDENTS_SHOWN]
    ]


def _told(request: Any, findings: QuerySet[Finding]) -> dict[str, Any]:
    """Of the findings of one cause that the address asks for, while they last. A search does not narrow its reach."""
    tray, first = request.GET.get("tray"), request.GET.get("from_first_crawl")
    state = request.GET.get("state__exact", Finding.State.OPEN)
    if tray == "fixed" or state not in (Finding.State.OPEN, Finding.State.ACCEPTED):
        return {}
    findings = in_tray(findings, tray) if tray in TRAYS else findings.filter(state=state)
    if first in ("0", "1"):
        findings = findings.filter(from_first_crawl=first)
    if "incident" in request.GET:
        findings = findings.filter(incident=parse_id(request.GET["incident"]))
    if not (found := causes(findings, most=1)):
        return {}
    cause = found[0]
    findings = findings.filter(from_first_crawl=cause.from_first_crawl)
    order = [] if cause.description.reach else [POINTING_PAGES.desc()]
    urls = [each.url for each in findings.select_related("page").order_by(*order, "pk")[:_URLS_IN_A_TICKET] if each.url]
    # A ticket is read for weeks, so its link names no tray and no state.
    incidents = list(findings.order_by().values_list("incident", flat=True).distinct()[:2])
    link = _link(cause.product.pk, cause.code, cause.key, incidents[0] if len(incidents) == 1 else None)
    text = ticket(cause.description, urls, request.build_absolute_uri(link))
    return {"title": cause.title, "description": cause.description, "ticket": text}


def _link(product_id: int, code: str, key: str, incident_id: int | None) -> str:
    return admin_url("knugi_finding_changelist", product_id=product_id, code=code, key=key, incident=incident_id)
