"""What is wrong with a site's targets now, for which pages that is a regression, and how widely. It only reads."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from knugi.audit import Problem
from knugi.audit.codes import CODES
from knugi.audit.targets import target_causes
from knugi.extract.link_list import ASSETS, CANONICAL, FILES
from knugi.findings.spread import spreading_since
from knugi.links.checking import target_problem
from knugi.links.doubts import Doubts
from knugi.links.graph import PageNode, Target
from knugi.links.spread import BrokenTarget, Spread
from knugi.links.storing import gained_at
from knugi.links.targets import Targets
from knugi.models import Finding

_CANONICAL_MOVES = ("canonical_moved", "canonical_foreign")

# A target's address, a code and a key.
TargetCause = tuple[str, str, str]


@dataclass
class TargetFault:
    problem: Problem
    pages: list[PageNode]
    is_regression: bool = False
    good_at: datetime | None = None
    # A page that has gained it, and when.
    gain: tuple[int, int] | None = None
    is_widespread: bool = False


class TargetFaults:
    """`lasting` has the findings so far. Of a graph that is not whole, only the stylesheets and scripts are judged."""

    def __init__(self, targets: Targets, lasting: dict[TargetCause, Finding]) -> None:
        self._targets = targets
        self._graph = targets.graph
        self._lasting = lasting
        self.judged = [each for each in self._graph.targets if self._graph.is_whole or each.kind in ASSETS]
        # The causes that a page is known to suffer from now.
        self.current: dict[TargetCause, TargetFault] = {}
        # Those too, and the ones whose pages have not been read since the target began to fail.
        self.unmended: set[TargetCause] = set()
        self.abandoned: set[TargetCause] = set()  # only pages that are gone point at them
        breaks = self._find_faults()
        self.doubts = self._set_doubts_aside(breaks)
        self._find_widespread(breaks)

    def _find_faults(self) -> dict[TargetCause, BrokenTarget]:
        """Returns the regressions."""
        has_https = any(url.startswith("https:") for url in self._graph.pages)
        causes = {}
        for target in self.judged:
            answer = self._targets.known(target).answer
            found = target_causes(target.kind, answer, outside=self._targets.is_outside(target)) if answer else []
            if has_https and target.kind in FILES and target.url.startswith("http:"):
                found.append(("mixed_content", ""))
            if found:
                causes[target] = found
        breaks = {}
        # A canonical that has just moved has a finding on its page, wherever it now leads.
        moves = self._graph.product.findings.filter(state=Finding.State.OPEN, code__in=_CANONICAL_MOVES)
        moved = set(moves.values_list("page", flat=True))
        for target, users in self._graph.users(causes):
            if target.kind == CANONICAL:
                users = {page for page in users if page.id not in moved}
            for code, key in causes[target]:
                cause = target.url, code, key
                if hit := self._judge(target, cause, _affected(target, code, users)):
                    breaks[cause] = BrokenTarget(target, hit)
        return breaks

    def _set_doubts_aside(self, breaks: dict[TargetCause, BrokenTarget]) -> Doubts:
        failing = {
            cause: target
            for cause, (target, _) in breaks.items()
            if target.kind in FILES and cause not in self._lasting and cause[1] != "mixed_content"
            if (known := self._targets.known(target)).checked_at and known.answer and known.answer.fault
        }
        doubts = Doubts(self._targets, {target: self.current[cause].pages for cause, target in failing.items()})
        for cause, target in failing.items():
            if target in doubts.files:
                del self.current[cause], breaks[cause]
        return doubts

    def _find_widespread(self, breaks: dict[TargetCause, BrokenTarget]) -> None:
        spread, alike = Spread(self._targets), defaultdict(list)
        for cause, one in breaks.items():
            if CODES[cause[1]].spreads and self._may_spread(cause):
                if spread.is_wide(one):
                    self.current[cause].is_widespread = True
                else:
                    alike[cause[1:]].append(one)
        for (code, key), some in alike.items():
            for target, _ in spread.among(some):
                self.current[target.url, code, key].is_widespread = True

    def _judge(self, target: Target, cause: TargetCause, users: list[PageNode]) -> set[PageNode]:
        """Returns the pages for which it is a regression."""
        (url, code, key), known = cause, self._targets.known(target)
        if users:
            (self.abandoned if all(page.is_gone for page in users) else self.unmended).add(cause)
        good_at = known.allowed_at if code == "asset_blocked" else known.good_at
        # A file that was renamed is missing, but no page that has been read since still asks for it.
        since = known.failing_since if good_at or target.kind in FILES else None
        if not (pages := [page for page in users if page.was_read_since(since)]):
            return set()
        example = min(pages, key=lambda page: page.id).url
        fault = self.current[cause] = TargetFault(target_problem(code, key, known.answer, len(pages), example), pages)
        if good_at and known.failing_since and code != "mixed_content":
            fault.is_regression, fault.good_at = True, good_at
            return set(pages)
        gains = {page: at for page in pages if page.gained and (at := gained_at(page.gained, url, page.checked_at))}
        if gains:
            fault.is_regression, fault.gain = True, min((at, page.id) for page, at in gains.items())
        return set(gains)

    def _may_spread(self, cause: TargetCause) -> bool:
        finding = self._lasting.get(cause)
        if not finding:
            return True
        is_recent = finding.opened_at >= spreading_since()
        return finding.state == Finding.State.OPEN and (finding.from_first_crawl or is_recent)


def _affected(target: Target, code: str, users: set[PageNode]) -> list[PageNode]:
    if code == "mixed_content":
        return [page for page in users if page.url.startswith("https:")]
    # A page may name itself as its canonical, whatever else is wrong with it.
    return [page for page in users if page.url != target.url or target.kind in FILES]
