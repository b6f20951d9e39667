"""Findings grouped by cause, and the inbox's trays."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.admin.cells import admin_url
from knugi.audit.codes import title
from knugi.models import Finding, Product
from knugi.models.fields import say

RECENT = timedelta(days=7)

TRAYS = {"new": _("New"), "open": _("Still open"), "fixed": _("Fixed"), "accepted": _("Accepted")}

_HOST_CODES = ("host_down", "host_certificate", "certificate_expiring")


class Cause(NamedTuple):
    product: Product
    code: str
    key: str
    severity: str
    findings: int
    since: datetime
    until: datetime | None
    tray: str | None = None

    @classmethod
    def of(cls, first: Finding, count: int) -> Self:
        """Of `count` open findings, the oldest of which is `first`."""
        return cls(first.product, first.code, first.key, first.severity, count, first.opened_at, None)

    @property
    def pages(self) -> int:
        return 0 if self.code in _HOST_CODES else self.findings

    @property
    def url(self) -> str:
        which = {"tray": self.tray} if self.tray else {"state__exact": Finding.State.OPEN}
        return admin_url("knugi_finding_changelist", product_id=self.product.pk, code=self.code, key=self.key, **which)

    @property
    def title(self) -> str:
        return say(title(self.code, self.key))

    @property
    def severity_label(self) -> Any:
        return Finding.Severity(self.severity).label


def in_tray(findings: QuerySet[Finding, Any], tray: str) -> QuerySet[Finding, Any]:
    """New is what broke lately. What a page's first crawl found did not break, so it is merely open."""
    lately = timezone.now() - RECENT
    broke_lately = Q(opened_at__gte=lately, from_first_crawl=False)
    return findings.filter(
        {
            "new": Q(state=Finding.State.OPEN) & broke_lately,
            "open": Q(state=Finding.State.OPEN) & ~broke_lately,
            # A retired page's findings were closed because nothing looks at it any more.
            "fixed": Q(state=Finding.State.RESOLVED, resolved_at__gte=lately) & ~Q(page__retired=True),
            "accepted": Q(state=Finding.State.ACCEPTED),
        }[tray]
    )


def causes(findings: QuerySet[Finding], *, most: int, skip: int = 0, tray: str | None = None) -> list[Cause]:
    """Errors first, then those on the most pages. Without `tray`, each links to all its open findings."""
    groups = findings.values_list("severity", "product", "code", "key")
    counted = groups.annotate(n=Count("*"), since=Min("opened_at"), until=Max("resolved_at"))
    rows: list[Any] = []
    # One severity at a time: the many notices are not even counted while errors and warnings fill the screen.
    for level in Finding.Severity:
        rows += counted.filter(severity=level).order_by("-n", "product_id", "code", "key")[: skip + most - len(rows)]
    rows = rows[skip:]
    products = Product.objects.only("name").in_bulk({row[1] for row in rows})
    return [
        Cause(products[product], code, key, severity, count, since, until, tray)
        for severity, product, code, key, count, since, until in rows
        if product in products
    ]
