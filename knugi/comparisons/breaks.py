"""The breaks that a comparison has found, as causes with the inbox's severities."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from knugi.audit import Problem
from knugi.audit.codes import CODES, About
from knugi.audit.codes.code import NOTICE
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import ComparisonSample, SampledPage
from knugi.findings.causes import by_harm
from knugi.findings.severity import Severities, counts_as_key, may_be_raised
from knugi.findings.spread import break_of, is_nearly_all, spreads, widespread_groups
from knugi.findings.stakes import Stake
from knugi.findings.wording.headlines import headline
from knugi.findings.wording.reach import Groups, Reach, reach_of
from knugi.models import AcceptedCode, Product, SearchFigures

MOST_EXAMPLES = 20


@dataclass
class _Cause:
    # Each has production's address, the problem's values and staging's address.
    examples: list[tuple[str, dict[str, Any], str]] = field(default_factory=list)
    pages: set[SampledPage] = field(default_factory=set)
    # The pages for which it can be widespread, by what they must share to be one break.
    spreading: defaultdict[Hashable, set[SampledPage]] = field(default_factory=lambda: defaultdict(set))
    on_key_page: bool = False
    is_grave: bool = False


class Breaks:
    def __init__(self, product: Product, sample: ComparisonSample, mirror: Mirror) -> None:
        self._sample, self._mirror = sample, mirror
        self._causes: defaultdict[tuple[str, str], _Cause] = defaultdict(_Cause)
        self._severities = Severities(product)
        # Staging servers are smaller than production's, and their caches are cold.
        self._severities.chosen.setdefault("became_slow", NOTICE)
        self._accepted = set(AcceptedCode.objects.filter(product=product).values_list("code", "key"))
        self._figures = SearchFigures.of(product)
        self._clicks = dict(product.pages.filter(clicks__gt=0).values_list("url", "clicks"))
        self._much_visited = {page.url: page for page in product.pages.filter(much_visited=True)}
        # Of each group, the pages that could have shown a break.
        self.judged: Counter[int | None] = Counter()
        self.opened: Counter[int | None] = Counter()  # in the browser

    def add(self, page: SampledPage, problem: Problem) -> None:
        cause = self._add(page.url, problem, [page])
        visited = self._much_visited.get(page.url)
        cause.on_key_page |= (counts_as_key(visited, problem) if visited else page.is_key) and may_be_raised(problem)
        cause.is_grave |= CODES[problem.code].is_grave(problem.values)
        if spreads(problem):
            cause.spreading[break_of(problem)].add(page)

    def add_other(self, url: str, problem: Problem, pages: list[SampledPage]) -> None:
        """A problem of a link's target or of a sitemap, which these pages suffer from."""
        cause = self._add(url, problem, pages)
        if spreads(problem):
            cause.spreading[break_of(problem)].update(pages)

    def _add(self, url: str, problem: Problem, pages: list[SampledPage]) -> _Cause:
        cause = self._causes[problem.code, problem.key]
        cause.pages.update(pages)
        if len(cause.examples) < MOST_EXAMPLES:
            cause.examples.append((url, problem.values, self._mirror.to_staging(url)))
        return cause

    def doubtful_groups(self) -> set[int | None]:
        """The groups with a break that more of their pages could show to be widespread."""
        causes = [cause for (code, _), cause in self._causes.items() if not self._is_widespread(code, cause)]
        return {page.group for cause in causes for pages in cause.spreading.values() for page in pages}

    def causes(self) -> list[dict[str, Any]]:
        """As they are stored: the gravest first, and the accepted last."""
        rows = [self._row(code, key, cause) for (code, key), cause in self._causes.items()]

        def harm(row: dict[str, Any]) -> tuple[Any, ...]:
            stake = self._stake(self._causes[row["code"], row["key"]])
            return row["accepted"], by_harm(row["code"], row["key"], row["severity"], row["pages"], stake=stake)

        return sorted(rows, key=harm)

    def _stake(self, cause: _Cause) -> Stake | None:
        if not (self._figures and cause.pages):
            return None
        clicks = sum(self._clicks.get(page.url) or 0 for page in cause.pages)
        return Stake(clicks, self._figures, is_single=len(cause.pages) == 1)

    def _row(self, code: str, key: str, cause: _Cause) -> dict[str, Any]:
        problem, widespread = Problem(code, key, {}), cause.is_grave or self._is_widespread(code, cause)
        hits = Counter(page.group for page in cause.pages)
        seen = self.opened if CODES[code].about == About.VISIT else self.judged
        return {
            "code": code,
            "key": key,
            "severity": self._severities.of(problem, widespread=widespread, on_key_page=cause.on_key_page),
            "accepted": not self._accepted.isdisjoint([(code, key), (code, "")]),
            "pages": len(cause.pages),
            "headline": headline(code, key, self.reach(hits, seen), regression=True).dump(),
            "examples": cause.examples,
            "stake": stake.words.dump() if (stake := self._stake(cause)) else None,
        }

    def _is_widespread(self, code: str, cause: _Cause) -> bool:
        hits = [Counter(page.group for page in pages) for pages in cause.spreading.values()]
        if CODES[code].spreads_among:  # the groups that it has hit stand for the pages that it can
            return any(
                is_nearly_all(hit, self.judged, {each: self._sample.sizes[each] for each in hit}) for hit in hits
            )
        return any(widespread_groups(hit, self.judged) for hit in hits)

    def reach(self, hits: Counter[int | None], seen: Counter[int | None] | None = None) -> Reach:
        """Among the pages that were `seen`, or else judged."""

        def count(groups: Groups) -> tuple[int, int]:
            among = groups or self._sample.sizes
            return sum((seen or self.judged)[each] for each in among), sum(self._sample.sizes[each] for each in among)

        return reach_of(hits, count, self._sample.names, sampled=True) if hits else Reach(0, 0, 0)
