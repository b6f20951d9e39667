"""Pages that production links to, and staging no longer does."""

from collections import Counter
from collections.abc import Iterable, Iterator

from knugi.audit import Problem, thresholds
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import ComparisonSample, SampledPage
from knugi.extract.link_list import LINK, Link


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
