"""Findings grouped by cause, and the inbox's trays."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.audit.codes import title
from knugi.models import Finding, Product
from knugi.models.fields import say
from knugi.models.findings import RECENT, STILL_REMOVED, mended

TRAYS = {"new": _("New"), "open": _("Still open"), "fixed": _("Fixed"), "accepted": _("Accepted")}


class Cause(NamedTuple):
    """The findings of one product that share a code, a key and a severity."""

    product: Product
    code: str
    key: str
    severity: str
    pages: int
    since: datetime
    until: datetime | None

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
    left_failing = STILL_REMOVED & Q(state=Finding.State.CLOSED, severity=Finding.Severity.ERROR)
    return findings.filter(
        {
            "new": (Q(state=Finding.State.OPEN) | left_failing) & broke_lately,
            "open": Q(state=Finding.State.OPEN) & ~broke_lately,
            "fixed": mended() & Q(resolved_at__gte=lately),
            "accepted": Q(state=Finding.State.ACCEPTED),
        }[tray]
    )


def causes(
    findings: QuerySet[Finding], *, most: int, skip: int = 0, newest: bool = False, down_to: str = "notice"
) -> list[Cause]:
    """Errors first, and then those on the most pages, or else the `newest`. `down_to` is the least severity."""
    groups = findings.values_list("product", "code", "key", "severity")
    counted = groups.annotate(pages=Count("page", distinct=True), since=Min("opened_at"), until=Max("resolved_at"))
    ordered = counted.order_by("-since" if newest else "-pages", "product_id", "code", "key")
    rows: list[Any] = []
    # One severity at a time: the many notices are not even counted while errors and warnings fill the screen.
    levels = Finding.Severity.values
    for level in levels[: levels.index(down_to) + 1]:
        rows += ordered.filter(severity=level)[: skip + most - len(rows)]
    products = Product.objects.only("name").in_bulk({row[0] for row in rows[skip:]})
    return [Cause(products[product], *rest) for product, *rest in rows[skip:] if product in products]
