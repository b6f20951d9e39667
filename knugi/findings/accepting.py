"""Accepting findings as intended, undoing that, and noting both in the history."""

from django.db.models import Case, Count, QuerySet, When
from django.utils import timezone
from django.utils.translation import gettext_noop

from knugi.audit.codes import title
from knugi.db.locking import exclusive
from knugi.findings.incidents.recording import recording_incidents
from knugi.history import NAMED, first_few, record
from knugi.messages import Message
from knugi.models import AcceptedCode, Finding, Product
from knugi.models.alerts import told_as_ended
from knugi.models.findings import Alerting
from knugi.net.urls import readable

_PERMISSION = "knugi.view_finding"


def accept(findings: QuerySet[Finding]) -> int:
    """Each open one stays accepted for as long as its problem stays the same."""
    with recording_incidents(findings), exclusive():
        return _accept(findings, None)


def reopen(findings: QuerySet[Finding]) -> int:
    """Undo the accept of each accepted one."""
    with recording_incidents(findings), exclusive():
        return _reopen(findings)


def accept_code(product_id: int, code: str, key: str = "") -> int:
    """Accept a cause, or without a key a whole code, on every page of a product, now and in future."""
    with recording_incidents(Finding.objects.filter(product=product_id, code=code)), exclusive():
        standing, is_new = AcceptedCode.objects.get_or_create(product_id=product_id, code=code, key=key)
        if is_new:
            record_standing_accept(standing)
        findings = Finding.objects.filter(product=product_id, code=code)
        return _accept(findings.filter(key=key) if key else findings, standing)


def reopen_code(product_id: int, code: str, key: str = "") -> int:
    """Undo one standing accept. What was accepted by itself stays so, as does what another standing accept covers."""
    with recording_incidents(Finding.objects.filter(product=product_id, code=code)), exclusive():
        accepts = AcceptedCode.objects.filter(product=product_id, code=code)
        if not (undone := accepts.filter(key=key).first()):
            return 0
        for other in accepts.exclude(key=key):
            (undone.findings.filter(key=other.key) if other.key else undone.findings).update(accepted_by=other)
        record_standing_accept(undone, undone=True)
        count = _reopen(undone.findings.all())
        undone.delete()
        return count


def _accept(findings: QuerySet[Finding], standing: AcceptedCode | None) -> int:
    # Noted for alerts now, since a resolved finding no longer shows that it was accepted.
    still_open = findings.filter(state=Finding.State.OPEN)
    record_accepts(still_open, accepted=True)
    return still_open.update(
        state=Finding.State.ACCEPTED, accepted_by=standing, accepted_at=timezone.now(), alerting=Alerting.OVER
    )


def _reopen(findings: QuerySet[Finding]) -> int:
    """Whoever reopens an error knows of it, so only its fix is news, unless channels last heard that it ended."""
    accepted = findings.filter(state=Finding.State.ACCEPTED)
    record_accepts(accepted, accepted=False)
    alerting = Case(When(told_as_ended(), Alerting.UNTOLD.value), default=Alerting.KNOWN.value)
    return accepted.update(state=Finding.State.OPEN, accepted_by=None, accepted_at=None, alerting=alerting)


def record_accepts(findings: QuerySet[Finding], *, accepted: bool) -> None:
    """An entry for each product, with the first few causes and addresses. Call it before the findings are updated."""
    for product_id, count in findings.order_by("product_id").values_list("product").annotate(count=Count("*")):
        own = findings.filter(product=product_id)
        causes = [title(*cause) for cause in own.order_by("code", "key").values_list("code", "key").distinct()]
        places = own.order_by("page_id", "subject").values_list("page__url", "subject").distinct()
        urls = [readable(url or subject) for url, subject in places[:NAMED]]
        values = {
            gettext_noop("causes"): first_few(causes, len(causes)),
            gettext_noop("pages"): first_few(urls, places.count()),
        }
        product = Product.objects.get(pk=product_id)
        if accepted:
            record(product, Message("Accepted findings: %(count)s", count=count), after=values, permission=_PERMISSION)
        else:
            record(product, Message("Reopened findings: %(count)s", count=count), values, permission=_PERMISSION)


def record_standing_accept(standing: AcceptedCode, *, undone: bool = False) -> None:
    cause = title(standing.code, standing.key or "…")
    made = Message("Accepted “%(cause)s” from now on", cause=cause)
    ended = Message("Stopped accepting “%(cause)s”", cause=cause)
    record(standing, ended if undone else made, permission=_PERMISSION)
