"""Accepting findings as intended, and undoing that."""

from django.db.models import Case, QuerySet, When
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.findings.tracking import record_accepts, record_standing_accept
from knugi.models import AcceptedCode, Finding
from knugi.models.alerts import told_as_ended
from knugi.models.findings import Alerting


def accept(findings: QuerySet[Finding]) -> int:
    """Each open one stays accepted for as long as its problem stays the same."""
    with exclusive():
        return _accept(findings, None)


def reopen(findings: QuerySet[Finding]) -> int:
    with exclusive():
        return _reopen(findings)


def accept_code(product_id: int, code: str, key: str = "") -> int:
    """Accept a cause, or without a key a whole code, on every page of a product, now and in future."""
    with exclusive():
        standing, is_new = AcceptedCode.objects.get_or_create(product_id=product_id, code=code, key=key)
        if is_new:
            record_standing_accept(standing)
        findings = Finding.objects.filter(product=product_id, code=code)
        return _accept(findings.filter(key=key) if key else findings, standing)


def reopen_code(product_id: int, code: str, key: str = "") -> int:
    """Undo one standing accept. What was accepted by itself stays so, as does what another standing accept covers."""
    with exclusive():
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
