"""Checking rows of a map on the site, and storing how they stand."""

from collections import Counter

from django.utils import timezone

from knugi.audit import Problem, thresholds
from knugi.audit.codes.redirects import CONFLICT, NOT_SEEN
from knugi.db.bulk import update_rows
from knugi.hosts.pacing import Pace
from knugi.hosts.polite import PoliteFetcher
from knugi.models.redirects import RedirectMap, RedirectRow
from knugi.redirects.answers import Answers
from knugi.redirects.judging import judge
from knugi.redirects.row_findings import record_findings


class RowChecker:
    """Close it after use."""

    def __init__(self, redirect_map: RedirectMap, fetcher: PoliteFetcher, pace: Pace) -> None:
        self.unsaved: list[RedirectRow] = []
        self._map = redirect_map
        self._pace = pace
        self._answers = Answers(fetcher, pace)
        self._confirmed: Counter[str] = Counter()

    def check(self, row: RedirectRow) -> None:
        if row.fault != CONFLICT:
            row.fault, row.key, row.values = self._fault_of(row) or ("", "", {})
        row.checked_at = timezone.now()
        if row.ok:
            row.good_at = row.checked_at
        self.unsaved.append(row)

    def save(self) -> None:
        """Call it inside `exclusive()`."""
        update_rows(self.unsaved, ["fault", "key", "values", "checked_at", "good_at"])
        if RedirectMap.objects.filter(pk=self._map.pk, is_kept=True).exists():
            record_findings(self._map.product, self.unsaved)
        self.unsaved = []

    def close(self) -> None:
        self._answers.close()

    def _fault_of(self, row: RedirectRow) -> Problem | None:
        """A row that worked gets a second look, until its fault has been confirmed on a few."""
        site = self._map.product.address
        problem = judge(row.old, row.new, site, self._answers.ask)
        has_stopped = problem and row.good_at and problem.code not in (row.fault, *NOT_SEEN)
        if problem and has_stopped and self._confirmed[problem.code] < thresholds.SECOND_LOOK_PAGES:
            self._pace.sleep(thresholds.SECOND_LOOK_SECONDS)
            if problem := judge(row.old, row.new, site, self._answers.ask_again):
                self._confirmed[problem.code] += 1
        return problem
