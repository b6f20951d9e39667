"""The one grouping of findings into causes, their one order, and the inbox's trays."""

from collections import Counter
from collections.abc import Collection
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.findings.wording import CauseId, Description, describe
from knugi.models import Finding, Product, Task
from knugi.models.fields import say
from knugi.models.findings import RECENT, REMOVED, STILL_REMOVED, mended

TRAYS = {"new": _("New"), "open": _("Still open"), "fixed": _("Fixed"), "accepted": _("Accepted")}
_WHOLE_SITE = ("host_down", "host_certificate", "host_tls", "host_challenged", "proxy_failed")
ProductCause = tuple[int, str, str]  # a product's id, a code and a key


class Cause(NamedTuple):
    """The findings of one product that share a code and a key. `severity` is the gravest among them."""

    code: str
    key: str
    from_first_crawl: bool
    severity: str
    incident: Description
    # Its open pages that have not been looked at since a spot check found others fixed.
    unseen: int = 0

    @property
    def product(self) -> Product:
        return self.incident.example.product

    @property
    def pages(self) -> int:
        reach = self.incident.reach
        return reach.hit + reach.others if reach else 0

    @property
    def title(self) -> str:
        return say(self.incident.title)

    @property
    def severity_label(self) -> Any:
        return Finding.Severity(self.severity).label


def in_tray(findings: QuerySet[Finding, Any], tray: str) -> QuerySet[Finding, Any]:
    """New is what broke lately. What a page's first crawl found did not break, so it is merely open."""
    lately = timezone.now() - RECENT
    broke_lately = Q(opened_at__gte=lately, from_first_crawl=False)
    # In this form, the index of causes alone answers for New.
    removed = Finding.objects.filter(STILL_REMOVED, pk=OuterRef("pk"))
    left_failing = Q(code=REMOVED, severity=Finding.Severity.ERROR) & Exists(removed)
    open_or_closed = Q(state__in=(Finding.State.OPEN, Finding.State.CLOSED))
    return findings.filter(
        {
            "new": open_or_closed & (Q(state=Finding.State.OPEN) | left_failing) & broke_lately,
            "open": Q(state=Finding.State.OPEN) & ~broke_lately,
            "fixed": mended() & Q(resolved_at__gte=lately),
            "accepted": Q(state=Finding.State.ACCEPTED),
        }[tray]
    )


def by_harm(code: str, key: str, severity: str, pages: int, *, from_first_crawl: bool = False) -> tuple[Any, ...]:
    """The sort key that puts the most harmful cause first. `pages` is how many pages or other subjects suffer from it.

    What broke comes before what was always so, and notices come last. Within that, errors come before warnings, harm
    to a whole site before harm to pages, and many pages before few.
    """
    grade = Finding.Severity.values.index(severity)
    return severity == Finding.Severity.NOTICE, from_first_crawl, grade, code not in _WHOLE_SITE, -pages, code, key


def rank_causes(findings: QuerySet[Finding], *, down_to: str = "notice") -> dict[CauseId, str]:
    """Each cause with its gravest severity, the most harmful first. `down_to` is the least severity."""
    findings = findings.filter(severity__in=Finding.Severity.at_least(down_to))
    pages: Counter[CauseId] = Counter()
    severities: dict[CauseId, str] = {}
    # With the state among them, the groups follow the index of causes and nothing has to be sorted.
    for _state, severity, *fields, count in findings.values_list("state", "severity", *CauseId._fields).annotate(
        n=Count("*")
    ):
        cause = CauseId(*fields)
        pages[cause] += count
        severities[cause] = min(severity, severities.get(cause, severity), key=Finding.Severity.values.index)

    def harm(cause: CauseId) -> tuple[Any, ...]:
        order = by_harm(cause.code, cause.key, severities[cause], pages[cause], from_first_crawl=cause.from_first_crawl)
        return *order, cause.product_id

    return {cause: severities[cause] for cause in sorted(pages, key=harm)}


def causes(findings: QuerySet[Finding], *, most: int, skip: int = 0, down_to: str = "notice") -> list[Cause]:
    """A stretch of `rank_causes`, each with its description."""
    ranked = rank_causes(findings, down_to=down_to)
    shown = list(ranked)[skip : skip + most]
    levels = Finding.Severity.values
    # With every severity named, and only ids asked for, the index of causes finds them without the other findings.
    chosen = findings.filter(
        severity__in=levels,
        product__in={each.product_id for each in shown},
        code__in={each.code for each in shown},
        key__in={each.key for each in shown},
    )
    incidents = describe(Finding.objects.filter(pk__in=chosen.values("pk")), only=shown)
    shown = [each for each in shown if each in incidents]
    unseen = count_unseen([each[:3] for each in shown if incidents[each].example.product.schedule.spot_checks])
    return [Cause(*each[1:], ranked[each], incidents[each], unseen.get(each[:3], 0)) for each in shown]


def count_unseen(causes: Collection[ProductCause]) -> dict[ProductCause, int]:
    """Of these causes, those that a spot check has partly fixed, each with its open pages from before that check."""
    if not causes:
        return {}
    errors = Finding.objects.filter(severity=Finding.Severity.ERROR)
    fixes = errors.filter(
        reduce(or_, (Q(product=product, code=code, key=key) for product, code, key in causes)),
        state=Finding.State.RESOLVED,
        resolved_at__gte=timezone.now() - RECENT,
        page__results__checked_at=F("resolved_at"),
        page__results__run__trigger=Task.Trigger.SPOT,
    )
    checks = fixes.values_list("product", "code", "key").annotate(Max("page__results__run__created_at"))
    before = [Q(product=product, code=code, key=key, page__checked_at__lt=at) for product, code, key, at in checks]
    if not before:
        return {}
    unseen = errors.filter(reduce(or_, before), state=Finding.State.OPEN).values_list("product", "code", "key")
    return {(product, code, key): count for product, code, key, count in unseen.annotate(Count("pk"))}
