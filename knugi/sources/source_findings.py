"""The findings about a product's source."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes import codes_about, codes_where
from knugi.audit.codes.code import About
from knugi.findings.store import FindingBatch, Subject, close
from knugi.models import Finding
from knugi.models.sources import Source

HOLDING_CODES = codes_where(lambda code: code.asks_to_retire)
# The others say that a reading was not whole.
PARTIAL_CODES = codes_about(About.SOURCE) - HOLDING_CODES


def findings_of(product_id: int) -> QuerySet[Finding]:
    """Those that last."""
    return Finding.objects.lasting_about(Finding.Kind.SOURCE).filter(product=product_id)


class SourceFindings:
    """What one reading concludes. A finding whose code is neither reported nor ended stays as it is."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._before = dict(findings_of(source.product_id).values_list("code", "values"))
        self._problems: list[Problem] = []
        self._renewed: list[str] = []
        self._fixed: set[str] = set()
        self._closed: set[str] = set()

    def values_of(self, code: str) -> dict[str, Any]:
        """Those of the finding that lasted before this reading. Empty if there was none."""
        return self._before.get(code, {})

    def report(self, problem: Problem, *, anew: bool = False) -> None:
        """One that is reported `anew` has grown past what the user was told or has accepted."""
        self._problems.append(problem)
        if anew:
            self._renewed.append(problem.code)

    def end(self, codes: Iterable[str], *, fixed: bool) -> None:
        """Those of them that are not reported."""
        (self._fixed if fixed else self._closed).update(codes)

    def save(self, *, first: bool) -> None:
        """Call this inside `exclusive()`. `first` says that the source had never listed a page."""
        close(findings_of(self._source.product_id).filter(code__in=self._renewed))
        subject = Subject(self._source.product_id, Finding.Kind.SOURCE, subject=self._source.address)
        batch = FindingBatch(findings_of(self._source.product_id))
        batch.reconcile(subject, self._problems, self._fixed, timezone.now(), superseded=self._closed, first=first)
        batch.save()
