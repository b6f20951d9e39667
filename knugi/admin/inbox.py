"""The inbox over all products, and accepting findings."""

from typing import Any

from django.contrib import messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from knugi.admin.base import go_back, named_product, of_named_client, parse_id, render_page
from knugi.admin.cause_page import findings_to_act_on
from knugi.admin.cause_work import posted_cause
from knugi.admin.screens import screen
from knugi.cause_work.assigning import assigned_to
from knugi.findings.accepting import accept, accept_code, reopen, reopen_code, set_false_alarm
from knugi.findings.causes import TRAYS, causes, in_tray
from knugi.models import AcceptedCode, Finding
from knugi.models.cause_work import CauseWork

_PER_PAGE = 50
_LAST_PAGE = 10_000
_WHOSE = {"": gettext_lazy("Everyone’s"), "me": gettext_lazy("Mine"), "nobody": gettext_lazy("Nobody’s")}


@screen("inbox/", "inbox", perm="knugi.view_finding")
def inbox(request: Any) -> HttpResponse:
    findings, codes = Finding.objects.visible_to(request.user), AcceptedCode.objects.visible_to(request.user)
    findings, codes = of_named_client(request, findings), of_named_client(request, codes)
    product = named_product(request)
    if product:
        findings, codes = findings.filter(product=product), codes.filter(product=product)
    if (whose := request.GET.get("assignee", "")) not in _WHOSE:
        raise Http404
    if whose:
        findings, codes = assigned_to(findings, request.user if whose == "me" else None), codes.none()
    filled = (name for name in ("new", "open") if in_tray(findings, name).exists())
    tray = request.GET.get("tray") or next(filled, "new")
    page = parse_id(request.GET.get("page", "1"))
    if tray not in TRAYS or not 1 <= page <= _LAST_PAGE:
        raise Http404

    found = causes(in_tray(findings, tray), most=_PER_PAGE + 1, skip=(page - 1) * _PER_PAGE)
    errors = findings.filter(severity=Finding.Severity.ERROR)
    return render_page(
        request,
        "knugi/findings/inbox.html",
        _("Inbox"),
        product=product,
        tray=tray,
        trays=[
            (name, label, name in ("new", "open") and in_tray(errors, name).count()) for name, label in TRAYS.items()
        ],
        whose=whose,
        whose_choices=_WHOSE.items(),
        causes=found[:_PER_PAGE],
        assignees=CauseWork.objects.assignees({cause.product.pk for cause in found}),
        previous_page=page - 1,
        next_page=page + 1 if len(found) > _PER_PAGE else None,
        accepted_codes=codes.select_related("product").order_by("product", "code", "key") if tray == "accepted" else (),
    )


@screen("inbox/accept/", "accept", perm="knugi.change_finding")
@require_POST
def accept_findings(request: Any) -> HttpResponse:
    """`do` is accept or reopen, a hyphen, and how widely: finding, cause (as listed), always (the cause) or code.

    `reason` is intended, as by default, or false_alarm.
    """
    posted, (product, code, key) = request.POST, posted_cause(request)
    verb, _hyphen, scope = posted.get("do", "").partition("-")
    if verb not in ("accept", "reopen") or posted.get("reason", "") not in ("", "intended", "false_alarm"):
        raise BadRequest("No such action")

    accepting, false_alarm = verb == "accept", posted.get("reason") == "false_alarm"
    if scope in ("always", "code"):
        standing = (product.pk, code, key if scope == "always" else "")
        count = accept_code(*standing, false_alarm=false_alarm) if accepting else reopen_code(*standing)
    else:
        findings = as_shown(request, product.findings.filter(code=code))
        if scope == "cause":
            findings = findings.filter(key=key, pk__in=findings_to_act_on(request).values("pk"))
        else:
            findings = findings.filter(pk=parse_id(posted.get("finding", "")))
        count = accept(findings, false_alarm=false_alarm) if accepting else reopen(findings)
    report(request, count, accepted=accepting)
    return go_back(request)


@screen("inbox/false-alarm/", "false_alarm", perm="knugi.change_finding")
@require_POST
def mark_incident(request: Any) -> HttpResponse:
    """For an incident that has ended, and so can no longer be accepted or reopened."""
    product, _code, _key = posted_cause(request)
    incident = get_object_or_404(product.incidents, pk=parse_id(request.POST.get("incident", "")))
    set_false_alarm(incident, "undo" not in request.POST)
    messages.success(request, _("Saved."))
    return go_back(request)


def as_shown(request: Any, findings: QuerySet[Finding]) -> QuerySet[Finding]:
    """Without those that were opened after the form's screen was drawn."""
    newest = request.POST.get("newest")
    return findings.filter(pk__lte=parse_id(newest)) if newest else findings


def report(request: Any, count: int, *, accepted: bool) -> None:
    if accepted:
        text = _("Findings accepted: %(count)s. To undo this, look under Accepted in the inbox.")
    else:
        text = _("Findings reopened: %(count)s.")
    messages.success(request, text % {"count": intcomma(count)})
