"""What is wrong with a site's targets now, and for which pages that is a regression. It only reads."""

from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from knugi.audit import Problem
from knugi.audit.codes import CODES, About, Explains, codes_where
from knugi.audit.targets import target_causes
from knugi.extract.link_list import ASSETS, CANONICAL, FILES
from knugi.links.checking import target_problem
from knugi.links.graph import PageNode, Part, Target
from knugi.links.site import Site
from knugi.links.storing import gained_at
from knugi.models import Finding

_CANONICAL_MOVES = codes_where(lambda code: code.explains is Explains.ITS_CANONICAL)


class TargetCause(NamedTuple):
    url: str
    code: str
    key: str

    @property
    def is_of_asset(self) -> bool:
        return CODES[self.code].about is About.ASSET

    @property
    def family(self) -> "TargetCause":
        """What the versions of an asset share. A rule of robots.txt, like a wrong host, hits a whole folder."""
        path = self.url.partition("?")[0]
        return self._replace(url=path.rpartition("/")[0] if self.code in ("asset_blocked", "asset_local") else path)


@dataclass(slots=True, eq=False)
class TargetFault:
    """One cause, and the pages that point at its target."""

    cause: TargetCause
    target: Target
    example: PageNode
    pages: int = 0  # that are not gone
    # Of those that have been read since it began, the one read last. Without one, the fault is not certain.
    latest: PageNode | None = None
    # When the target last worked.
    good_at: datetime | None = None
    # The timestamp at which a page first gained it, and that page's id.
    gain: tuple[int, int] | None = None
    # By group, the ids of the pages for which it is a regression, and when the first of them was read.
    hit: dict[int | None, array] = field(default_factory=dict)
    first_hit_at: datetime | None = None

    @property
    def problem(self) -> Problem:
        return target_problem(self.cause.code, self.cause.key, self.target.known.answer, self.pages, self.example.url)

    def add(self, users: Collection[PageNode]) -> None:
        known, code = self.target.known, self.cause.code
        good_at = known.allowed_at if code == "asset_blocked" else known.good_at
        if good_at and known.failing_since and code != "mixed_content":
            self.good_at = good_at
        # A file that was renamed is missing, but no page that has been read since still asks for it.
        since = known.failing_since if good_at or self.target.kind in FILES else None
        for page in (page for page in users if not page.is_gone):
            self.pages += 1
            if page.was_read_since(since) or self._has_emptied(page):
                self._add_sufferer(page)
            elif not self.latest and page.id < self.example.id:
                self.example = page

    def _has_emptied(self, page: PageNode) -> bool:
        """Whether the page came out wrong when a browser asked for this file on its behalf."""
        answer, since = self.target.known.answer, self.target.known.failing_since
        return page.verdict == "wrong_page" and bool(
            answer and answer.still_used and since and page.checked_at >= since
        )

    def _add_sufferer(self, page: PageNode) -> None:
        if not self.latest or page.id < self.example.id:
            self.example = page
        if not self.latest or page.checked_at > self.latest.checked_at:
            self.latest = page
        if not self.good_at:
            if not (at := gained_at(page.gained, self.cause.url, page.checked_at)):
                return
            self.gain = min(self.gain or (at, page.id), (at, page.id))
        self.hit.setdefault(page.group, array("q")).append(page.id)
        self.first_hit_at = min(self.first_hit_at or page.checked_at, page.checked_at)


class TargetFaults:
    """Gathered from parts of a site. `subjects` are the addresses that have a finding."""

    def __init__(self, site: Site, subjects: Collection[str]) -> None:
        self._site = site
        self._subjects = subjects
        self.found: dict[TargetCause, TargetFault] = {}
        # Those of the subjects that some page points at.
        self.used: dict[str, Target] = {}
        self.assets: dict[str, Target] = {}

    def add(self, part: Part) -> None:
        has_https = any(page.url.startswith("https:") for page in part.pages)
        causes = {}
        for target in part.targets:
            if target.url in self._subjects and (target.known.answer or target.url not in self.used):
                self.used[target.url] = target
            if target.kind in ASSETS and self._subjects:
                self._note_asset(target)
            answer = target.known.answer
            found = target_causes(target.kind, answer, outside=target.is_outside) if answer else []
            if has_https and target.kind in FILES and target.url.startswith("http:"):
                found.append(("mixed_content", ""))
            if found:
                causes[target] = found
        for cause, (target, users) in self._affected(part, causes).items():
            if cause not in self.found:
                self.found[cause] = TargetFault(cause, target, next(iter(users)))
            self.found[cause].add(users)

    def _note_asset(self, target: Target) -> None:
        """One version of each, and one that awaits its check if there is any."""
        path = target.url.partition("?")[0]
        if path not in self.assets or (target.is_asked and not target.known.checked_at):
            self.assets[path] = target

    def _affected(
        self, part: Part, causes: dict[Target, list[tuple[str, str]]]
    ) -> dict[TargetCause, tuple[Target, set[PageNode]]]:
        affected: dict[TargetCause, tuple[Target, set[PageNode]]] = {}
        moved = _with_moved_canonical(part) if any(target.kind == CANONICAL for target in causes) else set()
        for target, users in part.users(causes):
            if dropped_at := self._site.summary.dropped.get(target.url):
                users = {page for page in users if page.checked_at.timestamp() > dropped_at}
            if target.kind == CANONICAL:
                users = {page for page in users if page.id not in moved}
            for code, key in causes[target]:
                if pages := set(_suffering(target, code, users)):
                    affected.setdefault(TargetCause(target.url, code, key), (target, set()))[1].update(pages)
        return affected


def _with_moved_canonical(part: Part) -> set[int | None]:
    """Such a page has a finding of its own, wherever its canonical now leads."""
    moves = Finding.objects.lasting().filter(page__in=[page.id for page in part.pages], code__in=_CANONICAL_MOVES)
    return set(moves.values_list("page", flat=True))


def _suffering(target: Target, code: str, users: set[PageNode]) -> Iterator[PageNode]:
    if code == "mixed_content":
        return (page for page in users if page.url.startswith("https:"))
    # A page may name itself as its canonical, whatever else is wrong with it.
    return (page for page in users if page.url != target.url or target.kind in FILES)
