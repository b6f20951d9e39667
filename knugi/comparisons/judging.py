"""One page on staging, reviewed as if it were the next crawl of that page on production."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from knugi.audit import Observation, Past, Problem, Review, Site, review
from knugi.audit.changes import forms_of
from knugi.audit.codes import About, codes_about
from knugi.audit.own_text import Repeated, own_text, repeated_in
from knugi.audit.records import Neighbour
from knugi.comparisons.sampling import SampledPage

_MOST_NEIGHBOURS = 10
_FAILURES = codes_about(About.FAILURE)


class Pair(NamedTuple):
    before: Review  # of production
    after: Review
    breaks: list[Problem]

    @property
    def shows_both(self) -> bool:
        return self.before.baseline and self.after.baseline


def judge(production: Observation, staging: Observation, site: Site) -> Pair:
    """What production has already is no break, and nor is anything on a page that fails there."""
    before = review(production, Past(), site)
    lasting = frozenset(problem[:2] for problem in before.problems)
    past = Past(before.memory, read_at=production.checked_at, lasting=lasting)
    if before.baseline:
        excerpt = own_text(production.text, production.wording, site.repeated).excerpt if production.text else ""
        links = production.links.targets if production.links else None
        past = replace(past, facts=production.facts, text=production.text, excerpt=excerpt, links=links)
    after = review(staging, past, site)
    breaks = [problem for problem in after.problems if problem[:2] in after.regressions]
    if production.status is None or before.is_wrong_page or any(code in _FAILURES for code, _ in lasting):
        breaks = []
    elif not before.baseline:
        breaks = [problem for problem in breaks if problem.code in _FAILURES]
    return Pair(before, after, breaks)


class ProductionTexts:
    """What some pages of production show of their site. It needs no earlier crawl."""

    def __init__(self, pages: Iterable[tuple[SampledPage, Observation]], known: Repeated, front_page: str) -> None:
        self._pages, groups = [], defaultdict(list)
        self._front_page, self._forms = front_page, {}
        for page, seen in pages:
            if seen.facts and seen.text and not seen.redirects:
                self._pages.append(Neighbour(page.url, seen.facts["title"], seen.text, page.url == front_page))
                self._forms[page] = forms_of(seen.facts.get("forms", ()), page.url)
                groups[page.group].append(seen.text)
        found = repeated_in(list(groups.values()))
        self._repeated = Repeated(
            known.in_a_group.union(found.in_a_group),
            known.across_groups.union(found.across_groups),
            known.menus or found.menus,
        )

    def site_for(self, page: SampledPage, is_private: Callable[[str], bool]) -> Site:
        def neighbours(title: str, fingerprints: list[int]) -> Iterator[Neighbour]:
            alike = [
                other
                for other in self._pages
                if other.url != page.url
                and (other.title == title or not other.text.amounts().keys().isdisjoint(fingerprints))
            ]
            return iter(alike[:_MOST_NEIGHBOURS])

        return Site(
            self._repeated,
            neighbours,
            has_group=page.group is not None,
            forms_nearby=lambda: [
                forms for other, forms in self._forms.items() if other != page and page.group in (None, other.group)
            ],
            is_front_page=lambda: page.url == self._front_page,
            is_private=is_private,
        )
