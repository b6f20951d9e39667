"""What staging would break in the site as a whole: titles that pages come to share, and pages that lose their links."""

from collections import Counter
from collections.abc import Iterable, Iterator

from knugi.audit import Observation, Problem, thresholds
from knugi.audit.spelling import text_meaning
from knugi.comparisons.judging import Pair
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import ComparisonSample, SampledPage
from knugi.extract.link_list import LINK, Link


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


class InboundLinks:
    def __init__(self, sample: ComparisonSample, mirror: Mirror) -> None:
        self._mirror = mirror
        self._pages = {page.url: page for page in sample.pages}
        self._before: set[SampledPage] = set()
        self._after: set[SampledPage] = set()
        self._indexable: list[SampledPage] = []

    def add(self, page: SampledPage, production: list[Link], staging: list[Link], *, is_indexable: bool) -> None:
        self._before.update(self._linked(page, production))
        self._after.update(self._linked(page, staging))
        if is_indexable:
            self._indexable.append(page)

    def _linked(self, page: SampledPage, links: list[Link]) -> Iterable[SampledPage]:
        urls = {self._mirror.to_production(link.url) for link in links if link.kind == LINK} - {page.url}
        return filter(None, map(self._pages.get, urls))

    def breaks(self, *, is_whole: bool) -> Iterator[tuple[SampledPage, Problem]]:
        """A page outside a sample may link to any other. So a sample tells only of a group that no link leads to."""
        before, after = (Counter(page.group for page in pages) for pages in (self._before, self._after))
        for page in self._indexable:
            if is_whole:
                is_cut_off = page in self._before and page not in self._after
            else:
                is_cut_off = bool(page.group) and before[page.group] >= thresholds.GROUP_PAGES and not after[page.group]
            if is_cut_off:
                yield page, Problem("page_unlinked", "", {})
