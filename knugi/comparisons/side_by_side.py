"""The pages that a result shows side by side. Their number and their size are bounded, whatever the site's."""

from collections import Counter
from typing import Any

from knugi.audit import Observation, Problem
from knugi.audit.codes.wrong_page import WRONG_PAGE
from knugi.comparisons.breaks import MOST_EXAMPLES
from knugi.comparisons.judging import Pair
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import SampledPage
from knugi.messages import Message

MOST_PAGES = 200  # and as many again that are examples of a cause
_MOST_CHANGES, _MOST_BREAKS, _LONGEST_VALUE = 15, 10, 300


class SideBySide:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._rows: dict[str, dict[str, Any]] = {}
        self._examples: Counter[tuple[str, str]] = Counter()
        self.unread: set[str] = set()

    def add_page(self, page: SampledPage, production: Observation, staging: Observation, pair: Pair) -> None:
        """Once there are many, only a page that is among the first with one of its breaks."""
        if len(self._rows) >= MOST_PAGES and not any(map(self._wants, pair.breaks)):
            return
        changes = [list(change) for change in pair.after.changes] + [
            ["text", values["before"], values["after"]] for code, _, values in pair.breaks if code in WRONG_PAGE
        ]
        self._row(page.url).update(
            production={"status": production.status, "verdict": pair.before.verdict},
            staging={"status": staging.status, "verdict": pair.after.verdict},
            changes=[[value[:_LONGEST_VALUE] for value in change] for change in changes[:_MOST_CHANGES]],
        )

    def add_break(self, page: SampledPage, problem: Problem) -> None:
        if page.url in self._rows or self._wants(problem):
            self._examples[problem[:2]] += 1
            row = self._row(page.url)
            row["breaks"] = [*row["breaks"], list(problem)][:_MOST_BREAKS]
            if problem.code == "became_noindex" and row["staging"]:  # it was reviewed without that
                row["staging"]["verdict"] = "noindex"

    def add_unread(self, url: str, reason: Message) -> None:
        """Of a page, a link's target or a sitemap, by production's address."""
        self.unread.add(url)
        if len(self.unread) <= MOST_EXAMPLES:
            self._row(url)["not_compared"] = reason.dump()

    def rows(self) -> list[dict[str, Any]]:
        """Pages with a break first, and those that are the same last."""
        return sorted(
            self._rows.values(), key=lambda row: (not row["breaks"], not row["not_compared"], not row["changes"])
        )

    def _wants(self, problem: Problem) -> bool:
        return self._examples[problem[:2]] < MOST_EXAMPLES and len(self._rows) < 2 * MOST_PAGES

    def _row(self, url: str) -> dict[str, Any]:
        addresses = {"url": url, "staging_url": self._mirror.to_staging(url)}
        empty: dict[str, Any] = {"production": None, "staging": None, "not_compared": None, "breaks": [], "changes": []}
        return self._rows.setdefault(url, addresses | empty)
