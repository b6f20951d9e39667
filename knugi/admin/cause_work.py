"""The part of a cause's page that says who has it, and its Check again button."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from knugi.admin.base import go_back, parse_id, render_page
from knugi.admin.edit_forms import EditForm
from knugi.admin.screens import screen
from knugi.audit.codes import CODES, title
from knugi.cause_work.assigning import LONGEST_NOTE, add_note, assign, check_ticket, link_ticket
from knugi.cause_work.checking import outcome_of, start_check, tasks_of
from knugi.messages import Refusal
from knugi.models import Finding, Product
from knugi.models.cause_work import CauseWork, possible_assignees
from knugi.models.fields import as_validation_error, say

_OUTCOME_SHOWN = timedelta(days=1)


class WorkForm(EditForm, forms.Form):
    assignee: Any = forms.ModelChoiceField(None, label=_("Assignee"), required=False, empty_label=_("Nobody"))
    ticket = forms.CharField(label=_("Link to a ticket"), required=False, widget=forms.URLInput)
    note = forms.CharField(
        label=_("Add a note"), required=False, max_length=LONGEST_NOTE, widget=forms.Textarea(attrs={"rows": 2})
    )

    def __init__(self, data: QueryDict | None, product: Product, code: str, key: str) -> None:
        work = product.cause_work.current().filter(code=code, key=key)
        assignee = next((each.assignee for each in work.assigned()), None)
        super().__init__(data, initial={"assignee": assignee, "ticket": next((each.ticket for each in work), "")})
        field: Any = self.fields["assignee"]
        field.queryset = possible_assignees(product).order_by("username")

    def clean_ticket(self) -> str:
        with as_validation_error():
            return check_ticket(self.cleaned_data["ticket"])


def work_context(product: Product, code: str, key: str) -> dict[str, Any]:
    spells = list(product.cause_work.filter(code=code, key=key).prefetch_related("notes").order_by("-pk"))
    work = next((each for each in spells if not each.ended_at), None)
    return {
        "work_form": WorkForm(None, product, code, key),
        "work": work,
        "earlier_work": [each for each in spells if each.ended_at and (each.ticket or each.notes.all())],
        "check": work and _last_check(work),
    }


def _last_check(work: CauseWork) -> dict[str, Any] | None:
    if not work.checked_at:
        return None
    tasks = list(tasks_of(work).order_by("pk"))
    if live := next((task for task in tasks if task.is_live), None):
        return {"task": live}
    ended_at = max((task.finished_at for task in tasks if task.finished_at), default=work.checked_at)
    if timezone.now() - ended_at > _OUTCOME_SHOWN or not any(outcome := outcome_of(work)):
        return None
    failures = [task.why_unsuccessful for task in tasks if task.state != task.State.SUCCEEDED]
    return {"outcome": outcome, "reasons": [*failures, *(note for task in tasks for note in task.notes)]}


def posted_cause(request: Any) -> tuple[Product, str, str]:
    posted = request.POST
    product = get_object_or_404(Product.objects.visible_to(request.user), pk=parse_id(posted.get("product_id", "")))
    code, key = posted.get("code"), posted.get("key", "")
    if code not in CODES or "\0" in key:
        raise BadRequest("No such cause")
    return product, code, key


@screen("inbox/work/", "cause_work", perm="knugi.change_finding")
@require_POST
def save_work(request: Any) -> HttpResponse:
    product, code, key = posted_cause(request)
    form = WorkForm(request.POST, product, code, key)
    if form.is_valid():
        try:
            _apply(request, form, product.findings.filter(code=code, key=key))
            return go_back(request)
        except Refusal as refusal:
            form.add_error(None, say(refusal.message))
    context = {"product": product, "cause": {"code": code, "key": key}, "work_form": form}
    return render_page(request, "knugi/findings/work_page.html", say(title(code, key)), **context)


def _apply(request: Any, form: WorkForm, findings: QuerySet[Finding]) -> None:
    """Only what was changed is written, and not under one lock, since assigning waits for the mail server."""
    values, why_unmailed = form.cleaned_data, None
    if "ticket" in form.changed_data:
        link_ticket(findings, values["ticket"])
    if values["note"]:
        add_note(findings, values["note"], by=request.user)
    if "assignee" in form.changed_data:
        why_unmailed = assign(findings, values["assignee"], by=request.user).why_unmailed
    if why_unmailed:
        text = gettext("Saved. %(user)s will see it on their dashboard, but may have got no mail. %(reason)s")
        messages.warning(request, text % {"user": values["assignee"], "reason": say(why_unmailed)})
    else:
        messages.success(request, gettext("Saved."))


@screen("inbox/check/", "check_again", perm="knugi.add_run")
@require_POST
def check_again(request: Any) -> HttpResponse:
    product, code, key = posted_cause(request)
    try:
        start_check(product.findings.filter(code=code, key=key), request.user)
    except Refusal as refusal:
        messages.error(request, gettext("It could not be checked. %(reason)s") % {"reason": say(refusal.message)})
    return go_back(request)
