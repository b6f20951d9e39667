"""The one grouping of findings into causes, their one order, and the inbox's trays."""

from collections.abc import Collection
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Count, F, Max, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.audit.codes import CODES, About, codes_about
from knugi.audit.codes.code import Harm
from knugi.findings.stakes import Stake, stakes
from knugi.findings.wording import POINTING_PAGES, Description, describe
from knugi.models import Finding, Product, Task
from knugi.models.fields import say
from knugi.models.findings import RECENT, mended

TRAYS = {"new": _("New"), "open": _("Still open"), "fixed": _("Fixed"), "accepted": _("Accepted")}
# A page that is lost to visitors or to search weighs as much as a fault in a part of this many pages.
_PARTS_PER_PAGE = 10
ProductCause = tuple[int, str, str]  # a product's id, a code and a key


class CauseId(NamedTuple):
    """The findings of a product that share a code and a key. What broke is told apart from what was always so."""

    product_id: int
    code: str
    key: str
    from_first_crawl: bool


class Cause(NamedTuple):
    """A cause as screens list it. `severity` is the gravest among its findings."""

    code: str
    key: str
    from_first_crawl: bool
    severity: str
    description: Description
    # Its open pages that have not been looked at since a spot check found others fixed.
    unseen: int = 0

    @property
    def product(self) -> Product:
        return self.description.example.product

    @property
    def pages(self) -> int:
        reach = self.description.reach
        return reach.hit + reach.others if reach else 0

    @property
    def is_of_browser(self) -> bool:
        """A crawl tells nothing more of such a cause."""
        return CODES[self.code].about == About.VISIT

    @property
    def title(self) -> str:
        return say(self.description.title)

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
            "fixed": mended() & Q(resolved_at__gte=lately),
            "accepted": Q(state=Finding.State.ACCEPTED),
        }[tray]
    )


def by_harm(
    code: str, key: str, severity: str, pages: int, *, from_first_crawl: bool = False, stake: Stake | None = None
) -> tuple[Any, ...]:
    """The sort key that puts the most harmful cause first. `pages` is how many pages or other subjects suffer from it.

    What broke comes before what was always so, and notices come last. Within that, errors come before warnings, harm
    to a whole site before harm to pages, more clicks at stake before fewer, and much harm to pages before little.
    """
    grade = Finding.Severity.values.index(severity)
    harm = CODES[code].harm
    weight = pages * (1 if harm == Harm.PART else _PARTS_PER_PAGE)
    clicks = stake.per_day if stake else 0
    return severity == Finding.Severity.NOTICE, from_first_crawl, grade, harm != Harm.SITE, -clicks, -weight, code, key


def rank_causes(findings: QuerySet[Finding], *, down_to: str = "notice") -> dict[CauseId, str]:
    """Each cause with its gravest severity, the most harmful first. `down_to` is the least severity."""
    findings = findings.filter(severity__in=Finding.Severity.at_least(down_to))
    # With the state among them, the groups follow the index of causes and nothing has to be sorted.
    groups = findings.values_list("state", "severity", *CauseId._fields)
    rows = list(groups.annotate(pages=Count("*")))
    of_targets = {row[3] for row in rows}.intersection(codes_about(About.ASSET, About.TARGET))
    rows += groups.filter(code__in=of_targets).annotate(pages=Max(POINTING_PAGES))
    at_stake = stakes(findings, CauseId._fields)

    def harm(row: Any) -> tuple[Any, ...]:
        _state, severity, product_id, code, key, first, pages = row
        stake = at_stake.get((product_id, code, key, first))
        return *by_harm(code, key, severity, pages, from_first_crawl=first, stake=stake), product_id

    ranked: dict[CauseId, str] = {}
    for _state, severity, *cause, _pages in sorted(rows, key=harm):
        ranked.setdefault(CauseId(*cause), severity)
    return ranked


def causes(findings: QuerySet[Finding], *, most: int, skip: int = 0) -> list[Cause]:
    """A stretch of the causes in their order, each with its description."""
    ranked = rank_causes(findings, down_to=Finding.Severity.WARNING)
    # The many notices are not even counted while errors and warnings fill the screen.
    if len(ranked) < skip + most:
        notices = rank_causes(findings.filter(severity=Finding.Severity.NOTICE))
        ranked |= {cause: severity for cause, severity in notices.items() if cause not in ranked}
    return _described(findings, dict(islice(ranked.items(), skip, skip + most)))


def worst_causes(findings: QuerySet[Finding], *, most: int, down_to: str) -> tuple[list[Cause], int]:
    """The first few, and how many more there are."""
    ranked = rank_causes(findings, down_to=down_to)
    return _described(findings, dict(islice(ranked.items(), most))), max(0, len(ranked) - most)


def _described(findings: QuerySet[Finding], severities: dict[CauseId, str]) -> list[Cause]:
    # With every severity named, the index of causes finds them without the other findings.
    chosen = findings.filter(
        severity__in=Finding.Severity.values,
        product__in={each.product_id for each in severities},
        code__in={each.code for each in severities},
        key__in={each.key for each in severities},
    )
    described = describe(Finding.objects.filter(pk__in=chosen.values("pk")), CauseId._fields, only=severities)
    shown = [each for each in severities if each in described]
    at_stake = stakes(chosen, CauseId._fields) if shown else {}
    for each in shown:
        described[each].stake = at_stake.get(each)
    unseen = count_unseen([each[:3] for each in shown if described[each].example.product.schedule.spot_checks])
    return [Cause(*each[1:], severities[each], described[each], unseen.get(each[:3], 0)) for each in shown]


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
