"""The inbox over all products, and accepting findings as intended."""

from typing import Any

from django.contrib import messages
from django.contrib.humanize.templatetags.humanize import intcomma
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from knugi.admin.base import go_back, named_product, parse_id, render_page
from knugi.admin.cause_page import findings_to_act_on
from knugi.admin.screens import screen
from knugi.audit.codes import CODES
from knugi.findings.accepting import accept, accept_code, reopen, reopen_code
from knugi.findings.causes import TRAYS, causes, in_tray
from knugi.models import AcceptedCode, Finding, Product

_PER_PAGE = 50
_LAST_PAGE = 10_000


@screen("inbox/", "inbox", perm="knugi.view_finding")
def inbox(request: Any) -> HttpResponse:
    findings, codes = Finding.objects.visible_to(request.user), AcceptedCode.objects.visible_to(request.user)
    product = named_product(request)
    if product:
        findings, codes = findings.filter(product=product), codes.filter(product=product)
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
        causes=found[:_PER_PAGE],
        previous_page=page - 1,
        next_page=page + 1 if len(found) > _PER_PAGE else None,
        accepted_codes=codes.select_related("product").order_by("product", "code", "key") if tray == "accepted" else (),
    )


@screen("inbox/accept/", "accept", perm="knugi.change_finding")
@require_POST
def accept_findings(request: Any) -> HttpResponse:
    """`do` is accept or reopen, a hyphen, and how widely: finding, cause (as listed), always (the cause) or code."""
    posted = request.POST
    product = get_object_or_404(Product.objects.visible_to(request.user), pk=parse_id(posted.get("product_id", "")))
    verb, _hyphen, scope = posted.get("do", "").partition("-")
    code, key = posted.get("code"), posted.get("key", "")
    if verb not in ("accept", "reopen") or code not in CODES or "\0" in key:
        raise BadRequest("No such action or cause")

    accepting = verb == "accept"
    findings = as_shown(request, product.findings.filter(code=code))
    if scope in ("always", "code"):
        count = (accept_code if accepting else reopen_code)(product.pk, code, key if scope == "always" else "")
    elif scope == "cause":
        listed = findings_to_act_on(request).values("pk")
        count = (accept if accepting else reopen)(findings.filter(key=key, pk__in=listed))
    else:
        count = (accept if accepting else reopen)(findings.filter(pk=parse_id(posted.get("finding", ""))))
    report(request, count, accepted=accepting)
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
