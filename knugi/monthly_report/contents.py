"""What a month's report says, in no language yet."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Q

from knugi.audit.codes import codes_where
from knugi.findings.causes import by_harm
from knugi.findings.incidents.recording import record_incidents
from knugi.findings.stakes import Stake, stakes
from knugi.messages import Refusal
from knugi.models import DailyTotal, Finding, IncidentState, Product
from knugi.models.site_changes import ReportedChanges
from knugi.monthly_report.changes import changes_in
from knugi.monthly_report.months import days_of, month_before
from knugi.timing.days import day_span
from knugi.totals.days import daily_totals, finish_days
from knugi.totals.today import ABOUT_MONITORING

MOST_INCIDENTS = 40
MOST_CAUSES = 15


class OpenCause(NamedTuple):
    """`example` is the most harmful of its incidents."""

    example: IncidentState
    findings: int
    since: datetime | None
    stake: Stake | None = None


class Listing(NamedTuple):
    """The most harmful causes, and how many there are in all."""

    shown: list[OpenCause]
    causes: int
    findings: int


@dataclass
class Contents:
    """`before` is the last day of the month before. `totals` has the days since the watch began, up to today."""

    product: Product
    month: date
    made_at: datetime
    totals: list[DailyTotal]
    before: DailyTotal | None
    incidents: list[IncidentState]
    # Errors that were there at a page's first check, and that were fixed in this month.
    repairs: list[IncidentState]
    errors: Listing
    warnings: Listing
    changes: ReportedChanges
    # By the id of the incident. Their clicks are those of the latest figures, and not the month's.
    stakes: dict[int, Stake]

    @property
    def is_over(self) -> bool:
        return self.product.schedule.today(self.made_at) > days_of(self.month)[-1]

    @property
    def checked(self) -> Counter[str]:
        """`unknown` counts the days whose results were deleted before they could be counted."""
        counts: Counter[str] = Counter()
        for day in self.totals:
            counts.update(checks=day.checks or 0, spot=day.spot_checks or 0)
            counts.update(days=int(bool(day.checks)), unknown=int(day.checks is None))
        return counts


def gather(product: Product, month: date, now: datetime) -> Contents:
    """Everything is as it stood when the month ended in the product's time zone, and is stored so from then on."""
    schedule, last = product.schedule, days_of(month)[-1]
    if month > schedule.today(now):
        raise Refusal("%(month)s has not begun yet.", month=f"{month:%Y-%m}")
    record_incidents(product, recount=True)
    finish_days(product)
    totals = daily_totals(product, month - timedelta(days=1), last, now)
    before = totals.pop(0) if totals and totals[0].day < month else None
    states = IncidentState.objects.filter(incident__product=product).exclude(incident__code__in=ABOUT_MONITORING)
    standing = states.as_of(month).filter(Q(month=month) | Q(open__gt=0) | Q(open_warnings__gt=0))
    rows = list(standing.select_related("incident").order_by("incident__found_at", "incident"))
    changed = states.filter(month=month).values("incident")
    earlier = {each.incident_id: each for each in states.filter(incident__in=changed).as_of(month_before(month))}
    news = [each for each in rows if each.month == month and _is_news(each, earlier.get(each.incident_id))]
    real = Finding.objects.filter(incident__in=standing.values("incident"), false_alarm=False)
    end = day_span(last, schedule.zone)[1]
    still_open = real.filter(opened_at__lt=end).open_since(end)
    at_stake = {cause[1:]: stake for cause, stake in stakes(still_open, ("product", "code", "key")).items()}
    errors = _open_causes(rows, Finding.Severity.ERROR, at_stake)
    if totals and totals[-1].is_final:  # the day was counted after it had ended, perhaps after findings were deleted
        totals[-1].errors = errors.findings
    return Contents(
        product,
        month,
        now,
        totals,
        before,
        incidents=_without_parts([each for each in news if not each.incident.from_first_crawl]),
        repairs=[each for each in news if each.incident.from_first_crawl and each.is_fixed],
        errors=errors,
        warnings=_open_causes(rows, Finding.Severity.WARNING, at_stake),
        changes=changes_in(product, month, now),
        stakes={incident: stake for (_product, incident), stake in stakes(real, ("product", "incident")).items()},
    )


def _is_news(state: IncidentState, before: IncidentState | None) -> bool:
    """Whether its errors began or ended since the month before."""
    return state.is_error and not (before and before.is_error and state.ended_at in (None, before.ended_at))


def _without_parts(states: list[IncidentState]) -> list[IncidentState]:
    """A lost head is one incident, with the structured data in it and the pages that had fewer tags to lose."""
    heads = [each for each in states if each.incident.code == "head_lost"]
    parts = codes_where(lambda code: bool(code.head_tag)) | {"rich_result_lost"}
    return [
        each
        for each in states
        if each.incident.code not in parts or not any(_go_together(each, head) for head in heads)
    ]


def _go_together(*states: IncidentState) -> bool:
    """Whether they can have happened at one moment, and have fared alike."""
    starts = [each.incident.last_good_at for each in states]
    is_one_moment = all(start and start <= each.incident.broken_by for start in starts for each in states)
    return is_one_moment and len({(bool(each.open), each.is_fixed) for each in states}) == 1


def worst(states: list[IncidentState], at_stake: dict[int, Stake]) -> list[IncidentState]:
    """As many as a report lists, in the order in which they were found."""
    ranked = sorted(
        states, key=lambda each: _harm(each, Finding.Severity.ERROR, each.subjects, at_stake.get(each.incident_id))
    )
    return sorted(ranked[:MOST_INCIDENTS], key=lambda each: each.incident.found_at)


def _harm(state: IncidentState, severity: str, count: int, stake: Stake | None = None) -> tuple[Any, ...]:
    incident, pages = state.incident, max(count, state.pointing_pages)
    return by_harm(
        incident.code, incident.key, severity, pages, from_first_crawl=incident.from_first_crawl, stake=stake
    )


def _open_causes(states: list[IncidentState], severity: str, at_stake: dict[tuple[Any, ...], Stake]) -> Listing:
    parts = defaultdict(list)
    for state in states:
        if count := state.open_warnings if severity == Finding.Severity.WARNING else state.is_error * state.open:
            parts[state.incident.code, state.incident.key].append(OpenCause(state, count, state.open_since))
    causes = [
        OpenCause(
            min(own, key=lambda each: _harm(each.example, severity, each.findings)).example,
            sum(each.findings for each in own),
            min(filter(None, (each.since for each in own)), default=None),
            at_stake.get(cause),
        )
        for cause, own in parts.items()
    ]
    causes.sort(key=lambda each: _harm(each.example, severity, each.findings, each.stake))
    return Listing(causes[:MOST_CAUSES], len(causes), sum(each.findings for each in causes))
