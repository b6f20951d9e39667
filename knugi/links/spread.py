"""Whether broken targets have hit much of a page group or of the site."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from knugi.audit import thresholds
from knugi.findings.spread import widespread_groups
from knugi.links.graph import PageNode, Target
from knugi.links.targets import Targets

_LEAST_OF_SAMPLE = thresholds.SAMPLE_PAGES * thresholds.GROUP_SHARE


class BrokenTarget(NamedTuple):
    target: Target
    pages: set[PageNode]  # those for which it is a regression


class Spread:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._groups: defaultdict[int | None, list[PageNode]] = defaultdict(list)
        seen = (page for page in targets.graph.pages.values() if page.checked_at and page.is_seen)
        for page in sorted(seen, key=_read_at):
            self._groups[page.group].append(page)
        self._seen = {group: len(pages) for group, pages in self._groups.items()}

    def is_wide(self, one: BrokenTarget) -> bool:
        return len(one.pages) >= thresholds.GROUP_PAGES and bool(self.among([one]))

    def among(self, alike: Collection[BrokenTarget]) -> list[BrokenTarget]:
        """Those of some targets that fail alike which are widespread together."""
        pages = set().union(*(each.pages for each in alike))
        counts = Counter(page.group for page in pages)
        hit = widespread_groups(counts, self._seen) | {
            group
            for group, count in counts.items()
            if count >= _LEAST_OF_SAMPLE and self._fills_a_sample(group, count, alike)
        }
        return [each for each in alike if any(page.group in hit for page in each.pages)]

    def _fills_a_sample(self, group: int | None, count: int, alike: Collection[BrokenTarget]) -> bool:
        """A capped pass reads only some of a group's pages, and checks only some of their targets."""
        pages = self._groups[group]
        hits = {each.target: [page for page in each.pages if page.group == group] for each in alike}
        first = min(page.checked_at for some in hits.values() for page in some)
        read = pages[bisect_left(pages, first, key=_read_at) :]
        if len(read) < thresholds.SAMPLE_PAGES:
            return False
        needed = len(read) * thresholds.GROUP_SHARE
        if count >= needed or len(failing := [target for target, some in hits.items() if some]) < _LEAST_OF_SAMPLE:
            return count >= needed
        known, kind = self._targets.known, failing[0].kind
        since = min((at for target in failing if (at := known(target).failing_since)), default=first)
        used = self._targets.asked.intersection(each for page in read for each in page.targets() if each.kind == kind)
        checked = sum(1 for target in used if (at := known(target).checked_at) and at >= since)
        return len(failing) >= checked * thresholds.GROUP_SHARE and count * len(used) >= needed * checked > 0


def _read_at(page: PageNode) -> datetime:
    return page.checked_at
