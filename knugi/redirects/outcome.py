"""The result of checking a map, by fault."""

from typing import NamedTuple

from django.db.models import Count, Max, Min, QuerySet

from knugi.audit import Problem
from knugi.audit.codes import title
from knugi.audit.codes.redirects import INVALID, NOT_SEEN
from knugi.findings.causes import by_harm
from knugi.findings.severity import Severities
from knugi.models import Finding
from knugi.models.fields import say
from knugi.models.redirects import RedirectMap, RedirectRow


class MapFault(NamedTuple):
    code: str
    key: str
    severity: str
    size: int
    rows: QuerySet[RedirectRow]

    @property
    def title(self) -> str:
        return say(title(self.code, self.key))

    @property
    def severity_label(self) -> str:
        return str(Finding.Severity(self.severity).label)


class MapOutcome:
    """`faults` are in the inbox's order. `waiting` rows have not been checked yet."""

    def __init__(self, redirect_map: RedirectMap) -> None:
        self.rows = rows = redirect_map.rows.order_by("pk")
        severities = Severities(redirect_map.product_id)
        counts = rows.exclude(fault="").values_list("fault", "key").annotate(size=Count("*"))
        self.faults = [
            MapFault(code, key, severities.of(Problem(code, key, {})), size, rows.filter(fault=code, key=key))
            for code, key, size in counts.order_by()
        ]
        self.faults.sort(key=lambda fault: by_harm(fault.code, fault.key, fault.severity, fault.size))
        self.faulty = sum(fault.size for fault in self.faults)
        self.waiting = rows.filter(fault="", checked_at=None).count()
        self.ok = rows.count() - self.faulty - self.waiting
        # A pass or a spot check may have taken only some of the rows.
        self.checked_from, self.checked_until = rows.aggregate(Min("checked_at"), Max("checked_at")).values()

    def failing(self, level: str) -> int:
        """How many rows have a fault of this severity or a worse one. One that was not seen counts at any level."""
        grave = Finding.Severity.at_least(level)
        faults = [fault for fault in self.faults if fault.severity in grave or fault.code in (INVALID, *NOT_SEEN)]
        return self.waiting + sum(fault.size for fault in faults)
