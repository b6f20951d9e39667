"""The one place where findings are opened, resolved and accepted."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple, Self

from django.db.models import QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes import CODES
from knugi.db.bulk import batched, update_rows
from knugi.db.locking import exclusive
from knugi.models import AcceptedCode, Finding, Page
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
        first: bool = False,
    ) -> None:
        """Only findings whose code was `judged` can be resolved. `first` says that this is a page's first crawl."""
        present = {(problem.code, problem.key): problem for problem in problems}
        for finding in self._lasting[subject]:
            problem = present.pop((finding.code, finding.key), None)
            if problem and problem.values != finding.values:
                finding.values = problem.values
                self._altered.append(finding)
            elif not problem and finding.code in judged:
                finding.state, finding.resolved_at = Finding.State.RESOLVED, at
                self._altered.append(finding)
        self._opened += [
            Finding(
                **subject._asdict(),
                **problem._asdict(),
                severity=CODES[problem.code].severity,
                opened_at=at,
                from_first_crawl=first,
            )
            for problem in present.values()
        ]

    def save(self) -> None:
        update_rows(self._altered, ["values", "state", "resolved_at"])
        if self._opened:
            intended = set(AcceptedCode.objects.values_list("product", "code"))
            for finding in self._opened:
                if (finding.product_id, finding.code) in intended:
                    finding.state = Finding.State.ACCEPTED
            Finding.objects.bulk_create(self._opened)


def resolve(findings: QuerySet[Finding]) -> None:
    """Those that still last. They are looked for outside the lock, and written in batches."""
    lasting = Finding.objects.lasting()
    for ids in batched(list(findings.filter(resolved_at=None).values_list("pk", flat=True))):
        with exclusive():
            lasting.filter(pk__in=ids).update(state=Finding.State.RESOLVED, resolved_at=timezone.now())


def accept(findings: QuerySet[Finding]) -> int:
    """Mark open findings as intended. Each stays accepted for as long as its problem lasts."""
    with exclusive():
        # Noted for alerts now, since a resolved finding no longer shows that it was accepted.
        return findings.filter(state=Finding.State.OPEN).update(state=Finding.State.ACCEPTED, alerting=Alerting.OVER)


def reopen(findings: QuerySet[Finding]) -> int:
    """Whoever reopens an error knows of it, so only its fix will be news."""
    with exclusive():
        return findings.filter(state=Finding.State.ACCEPTED).update(state=Finding.State.OPEN, alerting=Alerting.KNOWN)


def accept_code(product_id: int, code: str) -> int:
    """Accept a code on every page of a product, now and in future."""
    with exclusive():
        AcceptedCode.objects.get_or_create(product_id=product_id, code=code)
        return accept(Finding.objects.filter(product=product_id, code=code))


def reopen_code(product_id: int, code: str) -> int:
    with exclusive():
        AcceptedCode.objects.filter(product=product_id, code=code).delete()
        return reopen(Finding.objects.filter(product=product_id, code=code))
