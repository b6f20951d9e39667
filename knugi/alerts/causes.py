"""How each cause of a product's errors stands now, beside what was last told of it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Case, Q, Value, When

from knugi.alerts.progress import fully_crawled, has_begun_to_mend
from knugi.audit import thresholds
from knugi.audit.codes import title
from knugi.findings.wording import POINTING_PAGES
from knugi.messages import Message
from knugi.models import Finding, Page, Product
from knugi.models.alerts import NEVER, ToldCause
from knugi.models.findings import RECENT, UNALERTED_ERRORS, UNALERTED_FIXES, Alerting, mended

DAY = timedelta(days=1)
# What opens again after so many endings within a day is coming and going.
FLAPS = 2

# Any other subject, such as a stylesheet, bears on many pages.
_NARROW = (Finding.Kind.PAGE, Finding.Kind.REDIRECT)
# The reason for a cause's end is the commonest among so many of its errors.
_ENDINGS_READ = 100

CauseKey = tuple[str, str]  # a code and a key
Subject = int | str  # a page's id, or the address of anything else


class Closure(NamedTuple):
    """Why a cause has ended without a fix."""

    reason: Message
    gave_way: bool = False


@dataclass
class CauseState:
    """The ids of the errors that share a code and a key, by what each has to tell."""

    code: str
    key: str
    # Open and untold: broken since an earlier crawl, found by a first crawl, or found by one whose summary is not due.
    new: list[int] = field(default_factory=list)
    first: list[int] = field(default_factory=list)
    unfinished: list[int] = field(default_factory=list)
    # Open again, after another problem hid what had been told.
    uncovered: list[int] = field(default_factory=list)
    # Open and known: those that the inbox lists under New, and the rest.
    recent: list[int] = field(default_factory=list)
    old: list[int] = field(default_factory=list)
    # No longer open, and of those the mended ones, once for each subject.
    ended: list[int] = field(default_factory=list)
    fixed: dict[Subject, int] = field(default_factory=dict)
    opened_at: dict[int, datetime] = field(default_factory=dict)
    # For an error about a target, how many pages point at that.
    pointing: dict[int, int] = field(default_factory=dict)
    # Those that are told at once, even when they join a cause that has been told.
    urgent: set[int] = field(default_factory=set)
    # The earliest fix of an error that was known.
    fixed_at: datetime | None = None
    changed_at: datetime = NEVER
    subject_kind: str = Finding.Kind.PAGE
    # A spot check has found all that it looked at fixed, and the open ones have not been seen again.
    seems_fixed: bool = False
    # None also when a person has ended it, which is no news.
    closure: Closure | None = None

    @property
    def is_single(self) -> bool:
        """Whether it has its whole count at once."""
        return self.subject_kind in (Finding.Kind.HOST, Finding.Kind.SOURCE, Finding.Kind.PRODUCT)

    def times(self, ids: list[int]) -> list[datetime]:
        """When these errors opened."""
        return [self.opened_at[pk] for pk in ids]

    @property
    def reach(self) -> int:
        """How many have broken lately."""
        return len(self.new) + len(self.uncovered) + len(self.recent)

    @property
    def open(self) -> int:
        return self.reach + len(self.first) + len(self.unfinished) + len(self.old)


class _Error(NamedTuple):
    group: str
    pk: int
    page: int | None
    address: str
    kind: str
    alerting: int
    opened_at: datetime
    ended_at: datetime | None
    pointing: int

    @property
    def subject(self) -> Subject:
        return self.page or self.address


def read_causes(product: Product, told: dict[CauseKey, ToldCause], now: datetime) -> dict[CauseKey, CauseState]:
    """Every cause that has errors or a record in `told`."""
    errors = _read_errors(product, now)
    new = {cause: rows for cause in errors if (rows := [each for each in errors[cause] if each.group == "new"])}
    uncovered = _uncovered(product, {cause: new[cause] for cause in new.keys() & told.keys()}, told)
    urgent = _urgent(product, {cause: errors[cause] for cause in new}, now)
    causes = {}
    for code, key in errors.keys() | told.keys():
        record = told.get((code, key)) or ToldCause()
        causes[code, key] = cause = _state(code, key, errors[code, key], uncovered, urgent)
        if cause.fixed_at and cause.open and len(cause.fixed) >= thresholds.GROUP_PAGES:
            cause.seems_fixed = has_begun_to_mend(product, code, key, cause.fixed_at)
        if not cause.open and record.open > len(cause.fixed):
            cause.closure = _closure(product, record)
    return causes


def _read_errors(product: Product, now: datetime) -> defaultdict[CauseKey, list[_Error]]:
    """In one statement, so that a crawl which is recording meanwhile cannot make the numbers disagree."""
    untold, is_open = Q(alerting=Alerting.UNTOLD), Q(state=Finding.State.OPEN)
    group = Case(
        When(is_open & untold & Q(from_first_crawl=False), Value("new")),
        When(is_open & untold & fully_crawled(product), Value("first")),
        When(is_open & untold, Value("unfinished")),
        When(is_open & Q(from_first_crawl=False, opened_at__gte=now - RECENT), Value("recent")),
        When(is_open, Value("old")),
        When(Q(accepted_by=None) & mended(), Value("fixed")),
        default=Value("ended"),
    )
    pointing = Case(When(subject_kind=Finding.Kind.TARGET, then=POINTING_PAGES), default=0)
    columns = ("code", "key", "group", "pk", "page", "subject", "subject_kind", "alerting", "opened_at", "resolved_at")
    # Each part has its own index.
    known, *others = (
        rows.annotate(group=group, pointing=pointing).values_list(*columns, "pointing")
        for rows in (
            product.findings.open_errors().exclude(untold),
            product.findings.filter(UNALERTED_ERRORS),
            product.findings.filter(UNALERTED_FIXES),
        )
    )
    errors = defaultdict(list)
    for code, key, *row in known.union(*others, all=True):
        errors[code, key].append(_Error(*row))
    return errors


def _state(code: str, key: str, errors: list[_Error], uncovered: set[int], urgent: set[int]) -> CauseState:
    cause = CauseState(code, key, subject_kind=errors[0].kind) if errors else CauseState(code, key)
    cause.urgent = {error.pk for error in errors} & urgent
    for error in errors:
        group = "uncovered" if error.pk in uncovered else "ended" if error.group == "fixed" else error.group
        getattr(cause, group).append(error.pk)
        cause.opened_at[error.pk], cause.pointing[error.pk] = error.opened_at, error.pointing
        cause.changed_at = max(cause.changed_at, error.ended_at or error.opened_at)
        if error.group == "fixed":
            cause.fixed[error.subject] = error.pk
            if error.ended_at and error.alerting == Alerting.KNOWN:
                cause.fixed_at = min(cause.fixed_at or error.ended_at, error.ended_at)
    return cause


def _urgent(product: Product, errors: dict[CauseKey, list[_Error]], now: datetime) -> set[int]:
    """The errors on key or much visited pages and on what many rest on, unless that subject keeps coming and going."""
    if not errors:
        return set()
    findings = product.findings.filter(severity=Finding.Severity.ERROR, code__in={code for code, _key in errors})
    weighty = Page.objects.key() | Page.objects.filter(much_visited=True)
    key_pages = weighty.filter(pk__in=findings.filter(state=Finding.State.OPEN).values("page"))
    pages = set(key_pages.values_list("pk", flat=True))
    # With every state named, the index of causes finds them without the product's other findings.
    ended = findings.filter(state__in=Finding.State.values, resolved_at__gt=now - DAY)
    ended = ended.filter(Q(page__in=key_pages) | Q(page=None))
    endings: Counter[tuple[str, str, int | None, str]] = Counter(ended.values_list("code", "key", "page", "subject"))
    return {
        error.pk
        for cause, rows in errors.items()
        for error in rows
        if (error.page in pages or error.kind not in _NARROW) and endings[*cause, error.page, error.address] < FLAPS
    }


def _uncovered(product: Product, new: dict[CauseKey, list[_Error]], told: dict[CauseKey, ToldCause]) -> set[int]:
    """The new errors that only carry on one that was told: other problems followed it without a gap until they came."""
    if not new:
        return set()
    returned = {(cause, error.subject): error for cause, errors in new.items() for error in errors}
    closed = product.findings.filter(
        state=Finding.State.CLOSED, severity=Finding.Severity.ERROR, code__in={code for code, _key in new}
    )
    hidden_at = {}
    # Ordered by id alone, SQLite would walk all of the product's findings.
    for code, key, page, address, opened_at, ended_at in closed.order_by("code", "pk").values_list(
        "code", "key", "page", "subject", "opened_at", "resolved_at"
    ):
        if (
            (error := returned.get(((code, key), page or address)))
            and ended_at
            and opened_at <= told[code, key].told_at
        ):
            hidden_at[error] = ended_at
    if not hidden_at:
        return set()
    spans = defaultdict(list)
    since = product.findings.filter(opened_at__gte=min(hidden_at.values()), resolved_at__isnull=False)
    for page, address, *span in since.order_by("opened_at").values_list("page", "subject", "opened_at", "resolved_at"):
        spans[page or address].append(span)
    uncovered = set()
    for error, start in hidden_at.items():
        moments = {start}
        for opened, ended in spans[error.subject]:
            if ended and opened in moments:
                moments.add(ended)
        if error.opened_at in moments - {start}:
            uncovered.add(error.pk)
    return uncovered


def _closure(product: Product, told: ToldCause) -> Closure | None:
    findings = product.findings.filter(code=told.code, key=told.key)
    is_error = Q(severity=Finding.Severity.ERROR)
    lowered = Q(state=Finding.State.OPEN, alerting=Alerting.KNOWN) & ~is_error
    if findings.filter(Q(accepted_at__gte=told.told_at) | lowered).exists():
        return None
    closed = findings.filter(is_error, state=Finding.State.CLOSED, resolved_at__gte=told.told_at)
    ends = list(closed.order_by("-pk").values_list("page", "subject", "resolved_at", "page__retired")[:_ENDINGS_READ])
    next_ones = product.findings.filter(opened_at__in={at for _page, _address, at, _retired in ends if at})
    # Of those that opened on a subject in the same moment, the gravest is put in last.
    successors: dict[tuple[Subject, datetime | None], CauseKey] = {}
    for finding in sorted(next_ones, key=lambda each: Finding.Severity.values.index(each.severity), reverse=True):
        successors[finding.page_id or finding.subject, finding.opened_at] = (finding.code, finding.key)
    reasons: Counter[CauseKey | str] = Counter(
        successors.get((page or address, at)) or ("unchecked" if page and not retired else "unwatched")
        for page, address, at, retired in ends
    )
    match max(reasons, key=reasons.__getitem__, default="unwatched"):
        case (code, key):
            reason = Message("Another problem has taken its place: %(title)s.", title=title(code, key))
            return Closure(reason, gave_way=True)
        case "unchecked":
            return Closure(Message("This is no longer checked on its pages."))
    return Closure(Message("What it was found on is no longer watched."))
