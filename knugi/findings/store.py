"""The one place where findings are opened and ended."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple, Self

from django.db.models import QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes import CODES
from knugi.db.bulk import batched, insert_without_ids, new_row, update_rows
from knugi.db.locking import exclusive
from knugi.findings.severity import assign_severity
from knugi.models import AcceptedCode, Finding, Page
from knugi.models.cause_work import CauseWork
from knugi.models.findings import Alerting


class Subject(NamedTuple):
    """What a finding is about: a page, or else a thing of another kind that has an address."""

    product_id: int
    subject_kind: str
    page_id: int | None = None
    subject: str = ""

    @classmethod
    def page(cls, page: Page) -> Self:
        return cls(page.product_id, Finding.Kind.PAGE, page.pk)

    @classmethod
    def host(cls, product_id: int, origin: str) -> Self:
        return cls(product_id, Finding.Kind.HOST, subject=f"{origin}/")


class FindingBatch:
    """The lasting findings of some subjects, reconciled with new problems. Make and save it in one `exclusive()`."""

    def __init__(self, findings: QuerySet[Finding]) -> None:
        self._lasting: defaultdict[Subject, list[Finding]] = defaultdict(list)
        self._opened: list[Finding] = []
        self._altered: list[Finding] = []
        for each in findings.filter(resolved_at=None):
            self._lasting[Subject(each.product_id, each.subject_kind, each.page_id, each.subject)].append(each)

    def reconcile(
        self,
        subject: Subject,
        problems: Iterable[Problem],
        judged: Collection[str],
        at: datetime,
        *,
        superseded: Collection[str] = (),
        outgrown: Collection[str] = (),
        first: bool = False,
        last_good_at: datetime | None = None,
        always_so: Collection[tuple[str, str]] = (),
    ) -> None:
        """A finding that is not among the problems is closed if its code is `superseded`, or resolved if `judged`.

        One whose code is `outgrown` is closed even if it is among them, and its problem is a new finding.

        A new finding is a regression since `last_good_at`, unless this is the `first` look at its page, or its code and
        key are among those that were `always_so`, of which nobody is alerted.
        """
        present = {(problem.code, problem.key): problem for problem in problems}
        for finding in self._lasting[subject]:
            problem = present.get((finding.code, finding.key))
            if problem and not (finding.code in outgrown or _outgrows_its_accept(finding, problem)):
                del present[finding.code, finding.key]
                if problem.values != finding.values or finding.unseen:
                    finding.values, finding.unseen = problem.values, False
                    self._altered.append(finding)
            elif problem or finding.code in superseded or finding.code in outgrown:
                self._end(finding, Finding.State.CLOSED, at)
            elif finding.code in judged:
                self._end(finding, Finding.State.RESOLVED, at)
        for cause, problem in present.items():
            new = new_row(Finding, **subject._asdict(), **problem._asdict(), opened_at=at)
            new.from_first_crawl = first or cause in always_so
            if cause in always_so:
                new.alerting = Alerting.KNOWN
            elif not first:
                new.last_good_at = last_good_at
            self._opened.append(new)

    def save(self) -> None:
        update_rows(self._altered, ["values", "state", "resolved_at", "unseen"])
        if self._opened:
            assign_severity(self._opened)
            standing = AcceptedCode.objects.filter(product__in={finding.product_id for finding in self._opened})
            accepts = {(each.product_id, each.code, each.key): each for each in standing}
            for new in self._opened:
                whole_code = accepts.get((new.product_id, new.code, ""))
                if accepted_by := accepts.get((new.product_id, new.code, new.key), whole_code):
                    new.state, new.accepted_by, new.accepted_at = Finding.State.ACCEPTED, accepted_by, new.opened_at
                    new.false_alarm = accepted_by.false_alarm
            CauseWork.objects.end_before(self._opened)
            insert_without_ids(self._opened)

    def _end(self, finding: Finding, state: str, at: datetime) -> None:
        finding.state, finding.resolved_at = state, at
        self._altered.append(finding)


def _outgrows_its_accept(finding: Finding, problem: Problem) -> bool:
    """Whether the problem is no longer the one that was accepted, as when a canonical has moved on."""
    if finding.state != Finding.State.ACCEPTED or finding.accepted_by_id:
        return False
    # An address's query is left out, since it may hold a session id.
    return any(
        str(finding.values.get(name)).partition("?")[0] != str(problem.values.get(name)).partition("?")[0]
        for name in CODES[finding.code].accepted_as
    )


def reconcile_product(
    product_id: int,
    known: QuerySet[Finding],
    problems: Iterable[Problem],
    judged: Collection[str],
    at: datetime,
    *,
    first: bool = False,
) -> None:
    """Reconcile and save the `known` findings that are about a product as a whole. Call this inside `exclusive()`."""
    findings = FindingBatch(known)
    findings.reconcile(Subject(product_id, Finding.Kind.PRODUCT), problems, judged, at, first=first)
    findings.save()


def resolve(findings: QuerySet[Finding]) -> None:
    """Their problem was seen to be gone."""
    _end(findings, Finding.State.RESOLVED)


def close(findings: QuerySet[Finding]) -> None:
    """They end without a fix."""
    _end(findings, Finding.State.CLOSED)


def _end(findings: QuerySet[Finding], state: str) -> None:
    """Those that still last are looked for outside the lock, and written in batches."""
    for ids in batched(list(findings.filter(resolved_at=None).values_list("pk", flat=True))):
        with exclusive():
            Finding.objects.lasting().filter(pk__in=ids).update(state=state, resolved_at=timezone.now())
