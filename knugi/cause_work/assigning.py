"""A cause's assignee, its ticket and its notes."""

import re
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Exists, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from knugi.alerts.content import one_line
from knugi.alerts.sender import PATIENT_SECONDS, TIMEOUT_SECONDS, Unreachable
from knugi.alerts.smtp import plain_mail, send_by_smtp
from knugi.audit.codes import advice, title
from knugi.console_links import cause_link
from knugi.db.locking import exclusive
from knugi.history import record
from knugi.messages import Message, Refusal
from knugi.models import Finding
from knugi.models.alerts import same_cause
from knugi.models.cause_work import CauseWork, possible_assignees
from knugi.models.fields import say
from knugi.models.findings import FindingQuerySet
from knugi.models.spot_checks import IntruderSign
from knugi.net.urls import normalise, with_defanged

LONGEST_NOTE = 5000
LONGEST_TICKET = 2048


class Assigned(NamedTuple):
    """How many causes changed hands. `why_unmailed` says what went wrong with the mail to their new assignee."""

    causes: int
    why_unmailed: Message | None = None


def work_on(findings: QuerySet[Finding]) -> list[CauseWork]:
    """The current work on each of their causes, which is begun if there is none. Call this inside `exclusive()`."""
    causes = findings.order_by("product_id", "code", "key").values_list("product", "code", "key").distinct()
    if not causes:
        raise Refusal("There are no such findings.")
    current = CauseWork.objects.current()
    return [current.get_or_create(product_id=product, code=code, key=key)[0] for product, code, key in causes]


def assign(findings: QuerySet[Finding], user: User | str | None, *, by: User | None = None) -> Assigned:
    """Give their causes to a user, or with None to nobody. The user gets a mail, unless they did it themselves."""
    changed = []
    with exclusive():
        for work in work_on(findings):
            assignee = _assignee(work, user) if user else None
            if assignee != work.assignee:
                _record(work, gettext_noop("Assignee"), work.assignee, assignee)
                work.assignee = assignee
                work.save(update_fields=["assignee"])
                changed.append(work)
    return Assigned(len(changed), _mail(assignee, changed, by) if changed and assignee and assignee != by else None)


def _assignee(work: CauseWork, user: User | str) -> User:
    if found := possible_assignees(work.product).filter(username=str(user)).first():
        return found
    raise Refusal("%(user)s cannot see the findings of %(product)s.", user=str(user), product=work.product.name)


def _mail(assignee: User, causes: list[CauseWork], by: User | None) -> Message | None:
    """Returns what went wrong, if anything."""
    if not assignee.email:
        return Message("The user has no e-mail address.")
    sites = IntruderSign.objects.filter(product__in=[work.product_id for work in causes]).sites()
    names = [
        with_defanged(f"{work.product.name}: {one_line(say(title(work.code, work.key)))}", sites) for work in causes
    ]
    lines = [_("%(user)s has assigned this to you.") % {"user": by} if by else _("This was assigned to you."), ""]
    for name, work in zip(names, causes, strict=True):
        lines += [name, say(advice(work.code, work.key)), cause_link(work.product_id, work.code, work.key), ""]
    subject = "[Knugi] " + _("Assigned to you: %(cause)s") % {"cause": " / ".join(names)}
    mail = plain_mail(subject, "\n".join(lines), [assignee.email])
    try:
        return send_by_smtp(mail, mail.to, TIMEOUT_SECONDS, PATIENT_SECONDS)[assignee.email].reason
    except Unreachable as error:
        return error.reason


def link_ticket(findings: QuerySet[Finding], url: str) -> None:
    """Keep the address of an outside ticket with their causes. An empty one removes it."""
    url = check_ticket(url)
    with exclusive():
        for work in work_on(findings):
            _record(work, gettext_noop("Ticket"), work.ticket, url)
            work.ticket = url
            work.save(update_fields=["ticket"])


def check_ticket(url: str) -> str:
    """It is kept as it was written, since some trackers name a ticket in the fragment."""
    if url := url.strip():
        if not (re.fullmatch(r"https?://\S+", url, re.IGNORECASE) and url.isprintable()):
            raise Refusal("A ticket’s address starts with http:// or https://, and has no spaces.")
        if len(url) > LONGEST_TICKET:
            raise Refusal("This may have at most %(most)s characters.", most=LONGEST_TICKET)
        normalise(url)
    return url


def add_note(findings: QuerySet[Finding], text: str, *, by: User | None = None) -> None:
    """Add a note to each of their causes."""
    if not (text := text.replace("\0", "").strip()):
        raise Refusal("The note is empty.")
    if len(text) > LONGEST_NOTE:
        raise Refusal("This may have at most %(most)s characters.", most=LONGEST_NOTE)
    with exclusive():
        for work in work_on(findings):
            work.notes.create(author=by.get_username() if by else "", text=text)


def assigned_to(findings: FindingQuerySet, user: User | None) -> FindingQuerySet:
    """Those whose cause is the user's or, with None, nobody's."""
    assigned = CauseWork.objects.assigned()
    return findings.filter(assigned.filter(assignee=user).covers_finding() if user else ~assigned.covers_finding())


def count_open_causes(user: User) -> int:
    """Of those that are assigned to the user."""
    is_open = Finding.objects.in_states(Finding.State.OPEN).filter(same_cause())
    return CauseWork.objects.kept().assigned().filter(Exists(is_open), assignee=user).count()


def _record(work: CauseWork, label: str, old: object, new: object) -> None:
    action = Message("Changed “%(cause)s”", cause=title(work.code, work.key))
    record(work.product, action, {label: old}, {label: new}, permission="knugi.view_finding")
