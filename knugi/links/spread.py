"""Which broken targets are widespread, alone or together with others that fail alike."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from itertools import islice, takewhile
from typing import Any

from knugi.audit import thresholds
from knugi.findings.spread import Group, widespread_groups
from knugi.links.graph import UNSEEN
from knugi.links.site import Site
from knugi.links.target_faults import TargetFault

# So many failing targets are a sample from which to judge those that have not been checked.
_LEAST_SAMPLE = thresholds.SAMPLE_PAGES * thresholds.GROUP_SHARE


class Spread:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._newest_first = cache(self._read_group)

    def among(self, regressions: Iterable[TargetFault]) -> Iterator[TargetFault]:
        """One that is widespread alone, such as a link of the menu, does not take others with it."""
        alike = defaultdict(list)
        for fault in regressions:
            if self._together([fault]):
                yield fault
            else:
                alike[fault.cause.code, fault.cause.key].append(fault)
        for faults in alike.values():
            yield from self._together(faults) if len(faults) > 1 else ()

    def _together(self, faults: list[TargetFault]) -> list[TargetFault]:
        hit: defaultdict[Group, set[int]] = defaultdict(set)
        for fault in faults:
            for group, pages in fault.hit.items():
                hit[group].update(pages)
        counts = {group: len(pages) for group, pages in hit.items()}
        if sum(counts.values()) < thresholds.GROUP_PAGES:
            return []
        groups = widespread_groups(counts, self._site.seen, latest=partial(self._latest, faults, hit))
        return [fault for fault in faults if not groups.isdisjoint(fault.hit)]

    def _latest(self, faults: list[TargetFault], hit: dict[Group, set[int]], group: Group) -> Iterable[float]:
        """For each of the group's pages that has been read since the break, the likelihood that it is hit."""
        faults = [fault for fault in faults if group in fault.hit]
        began = min(fault.first_hit_at for fault in faults if fault.first_hit_at)
        pages = (pk for pk, _ in takewhile(lambda page: page[1] >= began, self._newest_first(group)))
        if len(faults) < _LEAST_SAMPLE:
            # Among more pages than this, those that are hit cannot be the share.
            return (pk in hit[group] for pk in islice(pages, round(len(hit[group]) / thresholds.GROUP_SHARE)))
        read = list(pages)
        unchecked, likelihood = self._unchecked(read, faults)
        return (1 if pk in hit[group] else likelihood * (pk in unchecked) for pk in read)

    def _unchecked(self, pages: list[int], faults: Collection[TargetFault]) -> tuple[set[int], float]:
        """A run checks only so many targets. Returns the pages with one that it has left, and how likely that fails.

        That is the share of failures among the targets which were checked, provided that most of them failed.
        """
        kind = next(iter(faults)).target.kind
        since = min((at for fault in faults if (at := fault.target.known.failing_since)), default=None)
        checked: set[str] = set()
        unchecked: set[int] = set()
        for part in self._site.parts(pages) if since else ():
            asked = {target for target in part.targets if target.kind == kind and target.is_asked}
            done = {target for target in asked if since and (at := target.known.checked_at) and at >= since}
            checked.update(target.url for target in done)
            unchecked.update(page.id for _, users in part.users(asked - done) for page in users)
        share = min(1.0, len(faults) / len(checked)) if checked else 0
        return unchecked, share if share >= thresholds.GROUP_SHARE else 0

    def _read_group(self, group: Group) -> list[tuple[int, Any]]:
        pages = self._site.product.pages.current().filter(group=group).exclude(checked_at=None)
        return list(pages.exclude(verdict__in=UNSEEN).order_by("-checked_at").values_list("pk", "checked_at"))
