"""Counting how incidents stand, now or at the end of a month."""

from collections import defaultdict
from datetime import date, datetime
from typing import Any

from django.db.models import Case, Count, F, Max, Min, Q, QuerySet, When, Window
from django.db.models.functions import Coalesce, RowNumber
from django.utils import timezone

from knugi.findings.wording import POINTING_PAGES, Description, describe
from knugi.models import Finding, Incident, IncidentState

STATE_FIELDS = [each.name for each in IncidentState._meta.fields if each.name not in ("id", "incident", "month")]
_ERROR, _WARNING = Finding.Severity.ERROR, Finding.Severity.WARNING


def read_states(
    incidents: list[Incident], month: date, end: datetime | None = None, *, again: bool = False
) -> list[IncidentState]:
    """Their states in that month, unsaved. The incidents themselves are updated too, and not saved either.

    With the `end` of a month that is over, only those with news from before then get a state, or all if `again`.
    """
    if not incidents:
        return []
    findings = Finding.objects.filter(Q(opened_at__lt=end) if end else Q(), incident__in=incidents)
    previous = {each.incident_id: each for each in IncidentState.objects.filter(incident__in=incidents).as_of(month)}
    is_open = Q(open_until=None) | Q(open_until__gte=end) if end else Q(open_until=None)
    counts = _counts(findings.with_open_until(), is_open, end)
    if end and not again:
        news = {pk for pk, row in counts.items() if pk not in previous or row["event"] > previous[pk].last_event_at}
        incidents = [each for each in incidents if each.pk in news]
        findings = findings.filter(incident__in=incidents)
    real = findings.filter(false_alarm=False)
    examples = _examples(real.with_open_until(), is_open)
    described = describe(real.filter(last_good_at__isnull=False), ["incident"])
    states = []
    for incident in incidents:
        # An incident whose findings were all deleted has no counts.
        row, before = defaultdict(int, counts.get(incident.pk, {})), previous.get(incident.pk)
        if not (row["present"] or before):
            continue
        if not end:
            incident.deleted = max(0, incident.size - row["present"])
        state = _state(incident, month, row, before)
        state.example, state.pointing_pages = examples.get(incident.pk, (before.example if before else "", 0))
        is_live = bool(state.open) and not (end or state.fixed)
        _add_reach_and_time(state, described.get((incident.pk,)), before, is_live=is_live)
        if not (end and incident.last_found_at >= end):
            incident.ended_at = None if row["lasting"] else row["last_resolved"] or timezone.now()
        states.append(state)
    return states


def _counts(findings: QuerySet[Any], is_open: Q, end: datetime | None) -> dict[int, dict[str, Any]]:
    """A false alarm has no outcome, and nor has what a standing accept covered from the start."""
    unaccepted = Q(accepted_since=None)
    counted = unaccepted | Q(accepted_since__gt=F("opened_at"))
    is_over = Q(open_until__lt=end) if end else Q(open_until__isnull=False)
    has_ended = Q(resolved_at__lt=end) if end else Q(resolved_at__isnull=False)
    columns: dict[str, Any] = {
        "present": Count("*"),
        "ended": Count("pk", filter=has_ended),
        "last_resolved": Max("resolved_at"),
        "last_opened": Max("opened_at"),
        "last_over": Max("open_until", filter=is_over),
        "open_since": Min("opened_at", filter=is_open),
    }
    for severity in (_ERROR, _WARNING):
        graded = counted & Q(severity=severity)
        columns |= {
            f"{severity}_all": Count("pk", filter=graded),
            f"{severity}_open": Count("pk", filter=graded & is_open),
            f"{severity}_fixed": Count("pk", filter=graded & is_over & unaccepted & Q(state=Finding.State.RESOLVED)),
            f"{severity}_accepted": Count("pk", filter=graded & is_over & Q(accepted_since__isnull=False)),
            f"{severity}_pages": Count("page", filter=graded, distinct=True),
            f"{severity}_others": Count("subject", filter=graded & Q(page=None), distinct=True),
            f"{severity}_end": Max("open_until", filter=graded & is_over),
        }
    return {
        row["incident"]: row
        | {"lasting": row["present"] - row["ended"], "event": max(filter(None, (row["last_opened"], row["last_over"])))}
        for row in findings.values("incident").annotate(**columns).order_by()
    }


def _examples(findings: QuerySet[Any], is_open: Q) -> dict[int, tuple[str, int]]:
    """The address of an open finding, the gravest and the widest that there is, with the pages that point at it."""
    pointing = Case(When(subject_kind=Finding.Kind.TARGET, then=POINTING_PAGES), default=0)
    order = [Case(When(is_open, then=0), default=1), Case(When(severity=_ERROR, then=0), default=1), pointing.desc()]
    place = Window(RowNumber(), partition_by="incident", order_by=[*order, "pk"])
    ids = list(findings.alias(place=place).filter(place=1).values_list("pk", flat=True))
    rows = Finding.objects.filter(pk__in=ids).values_list("incident", Coalesce("page__url", "subject"), pointing)
    return {incident: (url, pages) for incident, url, pages in rows}


def _state(incident: Incident, month: date, row: dict[str, Any], before: IncidentState | None) -> IncidentState:
    """Findings that were deleted keep their place in the reach. Unless they had been fixed, they count as closed."""

    def total(severity: str) -> int:
        counted = before.findings if before and before.is_error == (severity == _ERROR) else 0
        return int(max(row[f"{severity}_all"], min(counted, row[f"{severity}_all"] + incident.deleted)))

    severity = _ERROR if total(_ERROR) else _WARNING
    state = IncidentState(
        incident=incident,
        month=month,
        is_error=severity == _ERROR,
        open=row[f"{severity}_open"],
        fixed=row[f"{severity}_fixed"],
        accepted=row[f"{severity}_accepted"],
        open_warnings=row[f"{_WARNING}_open"],
        subjects=row[f"{severity}_pages"] + row[f"{severity}_others"],
        open_since=row["open_since"] or None,
        last_event_at=row["event"] or incident.last_found_at,
    )
    ends = [row[f"{severity}_end"]]
    if before and total(severity) > row[f"{severity}_all"]:
        state.fixed = max(state.fixed, before.fixed)
        state.subjects = max(state.subjects, before.subjects)
        ends.append(before.ended_at or (None if state.last_event_at > before.last_event_at else timezone.now()))
    state.closed = max(0, total(severity) - state.open - state.fixed - state.accepted)
    state.ended_at = None if state.open else max(filter(None, ends), default=None)
    return state


def _add_reach_and_time(
    state: IncidentState, description: Description | None, before: IncidentState | None, *, is_live: bool
) -> None:
    """Pages that were checked after a fix, or after the month, say nothing of how far the break went."""
    incident = state.incident
    if before and not is_live and before.subjects == state.subjects:
        state.sample_of = before.sample_of
    elif description:
        # The report of the month in which it was found relies on these, so they are final with that month.
        if incident.last_good_at and description.example.product.schedule.today(incident.found_at) >= state.month:
            incident.last_good_at, incident.broken_by = description.start, description.end
        if (reach := description.reach) and reach.sampled and (reach.seen if is_live else reach.hit) < reach.size:
            state.sample_of = reach.size + reach.others
