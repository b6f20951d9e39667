"""The second look: a new error is asked for once more before it is believed, since it may be a passing glitch."""

from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TypeVar

from knugi.audit import Problem, thresholds
from knugi.audit.codes import CODES, Confirmed
from knugi.findings.severity import ERROR, Severities
from knugi.models import Finding, Product

T = TypeVar("T")


class SecondLook:
    """The policy for one piece of work, such as a run. Each caller fetches in its own way.

    A second look counts as a retry, so with no `retries` there is none. Once a cause is confirmed on a few subjects,
    further ones are believed at once. The regressions that were stored `since` a moment count as confirmed.
    """

    def __init__(self, product: Product, retries: int, since: datetime | None = None) -> None:
        self._product, self._retries, self._since = product, retries, since
        self._severities = Severities(product)
        self._confirmed: Counter[tuple[str, str]] = Counter()

    def is_due(self, problems: Iterable[Problem], *, on_key_page: bool = False) -> bool:
        """`problems` are those that one look has found, and that their subject did not have before."""
        return bool(self._retries) and any(
            self._is_doubted(problem, on_key_page) and (on_key_page or not self._is_confirmed(problem))
            for problem in problems
        )

    def settle(
        self,
        first: T,
        again: Callable[[], T],
        problems_of: Callable[[T], Iterable[Problem]],
        sleep: Callable[[float], None],
        *,
        on_key_page: bool = False,
    ) -> T:
        """For a caller that can wait: the answer to believe, which is the `first` or else what `again` gives."""
        problems = list(problems_of(first))
        if not self.is_due(problems, on_key_page=on_key_page):
            return first
        sleep(thresholds.SECOND_LOOK_SECONDS)
        second = again()
        self._confirmed.update({each[:2] for each in problems} & {each[:2] for each in problems_of(second)})
        return second

    def _is_doubted(self, problem: Problem, on_key_page: bool) -> bool:
        when = CODES[problem.code].confirmed
        if when is Confirmed.IF_ERROR:
            return self._severities.of(problem, on_key_page=on_key_page) == ERROR
        return when is Confirmed.ALWAYS

    def _is_confirmed(self, problem: Problem) -> bool:
        enough, count = thresholds.SECOND_LOOK_PAGES, self._confirmed[problem[:2]]
        if self._since:
            lasting = Finding.objects.in_states(Finding.State.OPEN, Finding.State.ACCEPTED)
            count += lasting.filter(
                product=self._product,
                code=problem.code,
                key=problem.key,
                from_first_crawl=False,
                opened_at__gte=self._since,
            )[:enough].count()
        return count >= enough
