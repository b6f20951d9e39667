"""Titles that pages would come to share."""

from collections import Counter
from collections.abc import Iterator

from knugi.audit import Observation, Problem
from knugi.audit.spelling import text_meaning
from knugi.comparisons.judging import Pair
from knugi.comparisons.sampling import SampledPage


class Titles:
    def __init__(self) -> None:
        self._titles: dict[SampledPage, tuple[str, str]] = {}

    def add(self, page: SampledPage, production: Observation, staging: Observation, pair: Pair) -> None:
        """A shell and a placeholder share their titles for a reason that has a finding of its own."""
        is_explained = (staging.text and staging.text.drawn_by_script) or any(
            problem.code == "placeholder" for problem in pair.after.problems
        )
        if production.facts and staging.facts and pair.after.verdict == "indexable" and not is_explained:
            self._titles[page] = production.facts["title"], staging.facts["title"]

    def breaks(self) -> Iterator[tuple[SampledPage, Problem]]:
        """Of the pages whose title has changed, and was their own."""
        before = Counter(old for old, _ in self._titles.values())
        after = Counter(new for _, new in self._titles.values())
        for page, (old, new) in self._titles.items():
            if new and after[new] > before[old] and text_meaning(old) != text_meaning(new):
                yield page, Problem("title_shared", "", {"title": new})
