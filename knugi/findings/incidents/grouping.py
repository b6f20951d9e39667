"""Which incident a new finding belongs to."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Count, Max, Q

from knugi.audit import thresholds
from knugi.db.bulk import batched, insert_rows, update_rows, update_values
from knugi.db.locking import exclusive
from knugi.findings.causes import CauseId
from knugi.models import Finding, Incident

_LONGEST_GAP = timedelta(days=thresholds.INCIDENT_DAYS)
_AT_ONCE = 2000


@dataclass
class _Growing:
    """A cause's latest incident. `lasting` counts its findings that have not ended, and `joined` has the new ones."""

    incident: Incident
    lasting: int = 0
    last_end: datetime | None = None
    is_widespread: bool = False
    joined: list[int] = field(default_factory=list)

    def includes(self, finding: Finding) -> bool:
        """A page that was seen sound after the incident was found has broken at another time.

        The rest of a widespread break is part of it however late the crawl gets there.
        """
        if not self.lasting and not (self.last_end and self.last_end >= finding.opened_at):
            return False
        last_found = self.incident.last_found_at
        if finding.last_good_at and finding.last_good_at > last_found:
            return False
        is_rest = self.is_widespread and finding.last_good_at is not None
        return finding.from_first_crawl or is_rest or finding.opened_at - last_found <= _LONGEST_GAP

    def add(self, finding: Finding) -> None:
        self.joined.append(finding.pk)
        self.incident.size += 1
        self.incident.last_found_at = max(self.incident.last_found_at, finding.opened_at)
        self.is_widespread |= finding.widespread
        if finding.resolved_at:
            self.last_end = max(finding.resolved_at, self.last_end or finding.resolved_at)
        else:
            self.lasting += 1


def assign_incidents(finding_ids: list[int]) -> set[int]:
    """Give each of these findings of one product an incident. Returns the ids of the incidents."""
    ids: set[int] = set()
    for batch in batched(sorted(finding_ids), _AT_ONCE):
        with exclusive():
            findings = list(Finding.objects.filter(pk__in=batch).defer("values").order_by("opened_at", "pk"))
            # Another worker may have been here first.
            ids.update(each.incident_id for each in findings if each.incident_id)
            ids.update(_assign([each for each in findings if not each.incident_id]))
    return ids


def _assign(findings: list[Finding]) -> list[int]:
    of_cause = _latest_incidents(findings)
    for finding in findings:
        earlier = of_cause[_cause_of(finding)]
        if not (earlier and earlier[-1].includes(finding)):
            earlier.append(_Growing(_new_incident(finding)))
        earlier[-1].add(finding)
    grown = [each for incidents in of_cause.values() for each in incidents if each.joined]
    update_rows([each.incident for each in grown if each.incident.pk], ["size", "last_found_at"])
    insert_rows(Incident, [each.incident for each in grown if not each.incident.pk])
    if grown:
        update_values(Finding, ["incident_id"], [(each.incident.pk, pk) for each in grown for pk in each.joined])
    return [each.incident.pk for each in grown]


def _latest_incidents(findings: list[Finding]) -> defaultdict[CauseId, list[_Growing]]:
    same = Incident.objects.filter(
        product__in={each.product_id for each in findings},
        code__in={each.code for each in findings},
        key__in={each.key for each in findings},
    )
    latest = same.values(*CauseId._fields).annotate(last=Max("pk")).values("last")
    rows = Incident.objects.filter(pk__in=latest, ended_at=None).annotate(
        lasting=Count("findings", filter=Q(findings__resolved_at=None)),
        last_end=Max("findings__resolved_at"),
        widespread=Count("findings", filter=Q(findings__widespread=True)),
    )
    growing = {_cause_of(row): [_Growing(row, row.lasting, row.last_end, bool(row.widespread))] for row in rows}
    return defaultdict(list, growing)


def _cause_of(row: Finding | Incident) -> CauseId:
    return CauseId(row.product_id, row.code, row.key, row.from_first_crawl)


def _new_incident(finding: Finding) -> Incident:
    return Incident(
        **_cause_of(finding)._asdict(),
        subject_kind=finding.subject_kind,
        last_good_at=finding.last_good_at,
        **dict.fromkeys(("broken_by", "found_at", "last_found_at"), finding.opened_at),
    )
