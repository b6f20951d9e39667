"""How each cause of a product's errors stands now."""

from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Case, F, Q, Value, When

from knugi.alerts.progress import fully_crawled, has_begun_to_mend
from knugi.audit import thresholds
from knugi.models import Finding, Product
from knugi.models.alerts import NEVER
from knugi.models.findings import RECENT, REMOVED, STILL_REMOVED, UNALERTED_ERRORS, UNALERTED_FIXES, Alerting, mended

_BACK = Q(code=REMOVED, page__good_at__gt=F("opened_at"))
# A cause that is about one of these has its whole count at once.
_SINGLE = (Finding.Kind.HOST, Finding.Kind.SOURCE, Finding.Kind.PRODUCT)


@dataclass
class CauseState:
    """The ids of the errors that share a code and a key, by what each has to tell."""

    code: str
    key: str
    # Open and untold: broken since an earlier crawl, found by a first crawl, or found by one whose summary is not due.
    new: list[int] = field(default_factory=list)
    first: list[int] = field(default_factory=list)
    unfinished: list[int] = field(default_factory=list)
    # Open and known: those that the inbox lists under New, and the rest.
    recent: list[int] = field(default_factory=list)
    old: list[int] = field(default_factory=list)
    # No longer open, and of those the mended ones, once for each page or other subject.
    ended: list[int] = field(default_factory=list)
    fixed: dict[int | str, int] = field(default_factory=dict)
    # The earliest fix of an error that was known.
    fixed_at: datetime | None = None
    changed_at: datetime = NEVER
    is_single: bool = False
    # A spot check has found all that it looked at fixed, and the open ones have not been seen again.
    seems_fixed: bool = False

    @property
    def reach(self) -> int:
        """How many have broken lately."""
        return len(self.new) + len(self.recent)

    @property
    def open(self) -> int:
        return self.reach + len(self.first) + len(self.unfinished) + len(self.old)


def read_causes(product: Product, now: datetime) -> dict[tuple[str, str], CauseState]:
    """In one statement, so that a crawl which is recording meanwhile cannot make the numbers disagree."""
    untold, lately = Q(alerting=Alerting.UNTOLD), Q(from_first_crawl=False, opened_at__gte=now - RECENT)
    standing = Q(state=Finding.State.OPEN) | STILL_REMOVED
    group = Case(
        When(standing & untold & Q(from_first_crawl=False), Value("new")),
        When(standing & untold & fully_crawled(product), Value("first")),
        When(standing & untold, Value("unfinished")),
        When(standing & lately, Value("recent")),
        When(standing, Value("old")),
        When(Q(accepted_by=None) & (mended() | _BACK), Value("fixed")),
        default=Value("ended"),
    )
    columns = ("code", "key", "group", "pk", "page", "subject", "subject_kind", "alerting", "opened_at", "resolved_at")
    # Each part has its own index.
    known, *others = (
        rows.annotate(group=group).values_list(*columns)
        for rows in (
            product.findings.open_errors().exclude(untold),
            product.findings.filter(UNALERTED_ERRORS),
            product.findings.filter(UNALERTED_FIXES).exclude(STILL_REMOVED & ~lately),
        )
    )
    causes: dict[tuple[str, str], CauseState] = {}
    for code, key, name, pk, page, subject, kind, alerting, opened_at, ended_at in known.union(*others, all=True):
        cause = causes.get((code, key)) or causes.setdefault(
            (code, key), CauseState(code, key, is_single=kind in _SINGLE)
        )
        cause.changed_at = max(cause.changed_at, ended_at or opened_at)
        getattr(cause, "ended" if name == "fixed" else name).append(pk)
        if name == "fixed":
            cause.fixed[page or subject] = pk
            if alerting == Alerting.KNOWN:
                cause.fixed_at = min(cause.fixed_at or ended_at, ended_at)
    for cause in causes.values():
        if cause.fixed_at and cause.open and len(cause.fixed) >= thresholds.GROUP_PAGES:
            cause.seems_fixed = has_begun_to_mend(product, cause.code, cause.key, cause.fixed_at)
    return causes
