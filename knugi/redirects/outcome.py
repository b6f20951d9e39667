"""The result of checking a map, by fault."""

from typing import NamedTuple

from django.db.models import Count, QuerySet

from knugi.audit.codes import CODES, title
from knugi.audit.codes.redirects import INVALID, NOT_SEEN
from knugi.models import CodeSeverity, Finding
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
    """`faults` has errors first, and then the commonest. `waiting` rows have not been checked yet."""

    def __init__(self, redirect_map: RedirectMap) -> None:
        self.rows = rows = redirect_map.rows.order_by("pk")
        chosen = dict(CodeSeverity.objects.filter(product=redirect_map.product_id).values_list("code", "severity"))
        counts = rows.exclude(fault="").values_list("fault", "key").annotate(size=Count("*"))
        self.faults = [
            MapFault(code, key, chosen.get(code, CODES[code].severity), size, rows.filter(fault=code, key=key))
            for code, key, size in counts.order_by("-size", "fault", "key")
        ]
        self.faults.sort(key=lambda fault: Finding.Severity.values.index(fault.severity))
        self.faulty = sum(fault.size for fault in self.faults)
        self.waiting = rows.filter(fault="", checked_at=None).count()
        self.ok = rows.count() - self.faulty - self.waiting

    def failing(self, level: str) -> int:
        """How many rows have a fault of this severity or a worse one. One that was not seen counts at any level."""
        grave = Finding.Severity.at_least(level)
        faults = [fault for fault in self.faults if fault.severity in grave or fault.code in (INVALID, *NOT_SEEN)]
        return self.waiting + sum(fault.size for fault in faults)
