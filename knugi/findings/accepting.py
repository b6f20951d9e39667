"""Accepting findings as intended or as false alarms, undoing that, and noting both in the history."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Case, Count, QuerySet, When
from django.utils import timezone
from django.utils.translation import gettext_noop

from knugi.audit.codes import title
from knugi.db.locking import exclusive
from knugi.findings.incidents.recording import recording_incidents, recount_states
from knugi.history import NAMED, first_few, record
from knugi.messages import Message
from knugi.models import AcceptedCode, Finding, Incident, Product
from knugi.models.alerts import told_as_ended
from knugi.models.findings import Alerting
from knugi.net.urls import readable
from knugi.totals.false_alarms import DayCorrection

_PERMISSION = "knugi.view_finding"


def accept(findings: QuerySet[Finding], *, false_alarm: bool = False) -> int:
    """Each open one stays accepted for as long as its problem stays the same. Reports leave out a false alarm."""
    with recording_incidents(findings), exclusive():
        return _accept(findings, None, false_alarm)


def reopen(findings: QuerySet[Finding]) -> int:
    """Undo the accept of each accepted one."""
    with recording_incidents(findings), exclusive():
        return _reopen(findings)


def accept_code(product_id: int, code: str, key: str = "", *, false_alarm: bool = False) -> int:
    """Accept a cause, or without a key a whole code, on every page of a product, now and in future."""
    with recording_incidents(Finding.objects.filter(product=product_id, code=code)), exclusive():
        standing, is_new = AcceptedCode.objects.get_or_create(
            product_id=product_id, code=code, key=key, defaults={"false_alarm": false_alarm}
        )
        if is_new:
            record_standing_accept(standing)
        findings = Finding.objects.filter(product=product_id, code=code)
        return _accept(findings.filter(key=key) if key else findings, standing, false_alarm)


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


def set_false_alarm(incident: Incident, false_alarm: bool) -> int:
    """Say whether the findings of an incident that have ended were a false alarm. Returns how many this changed."""
    ended = incident.findings.exclude(resolved_at=None).exclude(false_alarm=false_alarm)
    if false_alarm:
        ended = ended.filter(accepted_at=None)
        action = Message("Called “%(cause)s” a false alarm", cause=title(incident.code, incident.key))
    else:
        action = Message("Stopped calling “%(cause)s” a false alarm", cause=title(incident.code, incident.key))
    with recording_incidents(ended), exclusive(), _correcting_reports(ended, false_alarm):
        if count := ended.update(false_alarm=false_alarm, accepted_at=None, accepted_by=None):
            record(incident.product, action, permission=_PERMISSION)
    return count


def _accept(findings: QuerySet[Finding], standing: AcceptedCode | None, false_alarm: bool) -> int:
    # Noted for alerts now, since a resolved finding no longer shows that it was accepted.
    still_open = findings.filter(state=Finding.State.OPEN)
    record_accepts(still_open, accepted=True, false_alarm=false_alarm)
    with _correcting_reports(still_open, false_alarm):
        return still_open.update(
            state=Finding.State.ACCEPTED,
            accepted_by=standing,
            accepted_at=timezone.now(),
            false_alarm=false_alarm,
            alerting=Alerting.OVER,
        )


def _reopen(findings: QuerySet[Finding]) -> int:
    """Whoever reopens an error knows of it, so only its fix is news, unless channels last heard that it ended."""
    accepted = findings.filter(state=Finding.State.ACCEPTED)
    record_accepts(accepted, accepted=False)
    alerting = Case(When(told_as_ended(), Alerting.UNTOLD.value), default=Alerting.KNOWN.value)
    with _correcting_reports(accepted, False):
        return accepted.update(
            state=Finding.State.OPEN, accepted_by=None, accepted_at=None, false_alarm=False, alerting=alerting
        )


@contextmanager
def _correcting_reports(findings: QuerySet[Finding], false_alarm: bool) -> Iterator[None]:
    """Wrap an update that sets their `false_alarm`. This is the one change that reaches back into ended months."""
    turning = findings.exclude(false_alarm=false_alarm)
    products = Product.objects.filter(pk__in=turning.values("product")).select_related("schedule")
    corrections = [DayCorrection(product, turning.filter(product=product)) for product in products]
    incidents = set(turning.exclude(incident=None).order_by().values_list("incident", flat=True).distinct())
    yield
    recount_states(incidents)
    for correction in corrections:
        correction.apply(false_alarm=false_alarm)


def record_accepts(findings: QuerySet[Finding], *, accepted: bool, false_alarm: bool = False) -> None:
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
        if false_alarm:
            action = Message("Accepted findings as false alarms: %(count)s", count=count)
            record(product, action, after=values, permission=_PERMISSION)
        elif accepted:
            record(product, Message("Accepted findings: %(count)s", count=count), after=values, permission=_PERMISSION)
        else:
            record(product, Message("Reopened findings: %(count)s", count=count), values, permission=_PERMISSION)


def record_standing_accept(standing: AcceptedCode, *, undone: bool = False) -> None:
    cause = title(standing.code, standing.key or "…")
    made = Message("Accepted “%(cause)s” from now on", cause=cause)
    ended = Message("Stopped accepting “%(cause)s”", cause=cause)
    record(standing, ended if undone else made, permission=_PERMISSION)
