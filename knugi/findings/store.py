"""Keeping the findings table in step with what crawls see."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from django.db.models import QuerySet

from knugi.audit import Problem
from knugi.audit.codes import CODES
from knugi.db.bulk import update_rows
from knugi.db.locking import exclusive
from knugi.models import AcceptedCode, Finding
from knugi.models.findings import Alerting


class Ledger:
    """The lasting findings of some pages or hosts, reconciled with new problems and saved together."""

    def __init__(self, findings: QuerySet[Finding]) -> None:
        self._lasting: defaultdict[tuple[int, int | str], list[Finding]] = defaultdict(list)
        self._opened: list[Finding] = []
        self._altered: list[Finding] = []
        for finding in findings.filter(resolved_at=None):
            self._lasting[finding.product_id, finding.page_id or finding.key].append(finding)

    def reconcile(
        self,
        product_id: int,
        subject: int | str,
        problems: Iterable[Problem],
        judged: Collection[str],
        at: datetime,
        *,
        first_crawl: bool = False,
    ) -> None:
        """`subject` is a page's id or a host's origin. Only findings whose code was `judged` can be resolved."""
        present = {(problem.code, problem.key): problem for problem in problems}
        for finding in self._lasting[product_id, subject]:
            problem = present.pop((finding.code, finding.key), None)
            if problem and problem.values != finding.values:
                finding.values = problem.values
                self._altered.append(finding)
            elif not problem and finding.code in judged:
                finding.state, finding.resolved_at = Finding.State.RESOLVED, at
                self._altered.append(finding)
        self._opened += [
            Finding(
                product_id=product_id,
                page_id=subject if isinstance(subject, int) else None,
                code=problem.code,
                key=problem.key,
                values=problem.values,
                severity=CODES[problem.code].severity,
                opened_at=at,
                from_first_crawl=first_crawl,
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
