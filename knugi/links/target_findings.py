"""Opening and ending the findings about targets."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes.links import ASSET_CODES, SPREADING_CODES
from knugi.audit.targets import target_causes
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import ASSETS, CANONICAL, FILES
from knugi.findings.reach import raise_to_errors, spreading_since
from knugi.findings.store import FindingBatch, Subject, close, resolve
from knugi.links.checking import target_problem
from knugi.links.doubts import Doubts
from knugi.links.graph import PageNode, Target
from knugi.links.spread import BrokenTarget, Spread
from knugi.links.storing import gained_at
from knugi.links.targets import Targets
from knugi.models import Finding, Result, Run

_CANONICAL_MOVES = ("canonical_moved", "canonical_foreign")

# A target's address, a code and a key.
_Cause = tuple[str, str, str]


@dataclass
class _Fault:
    problem: Problem
    pages: list[PageNode]
    is_regression: bool = False
    good_at: datetime | None = None
    # A page that has gained it, and when.
    gain: tuple[int, int] | None = None
    is_widespread: bool = False


class TargetFindings:
    """Of a graph that is not whole, only the stylesheets and scripts are judged."""

    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._graph = targets.graph
        self._rows = self._graph.product.findings.lasting().filter(page=None, subject_kind=Finding.Kind.TARGET)
        self._lasting = {(each.subject, each.code, each.key): each for each in self._rows.defer("values")}
        self._judged = [each for each in self._graph.targets if self._graph.is_whole or each.kind in ASSETS]
        # The causes that a page is known to suffer from now.
        self._faults: dict[_Cause, _Fault] = {}
        # Those too, and the ones whose pages have not been read since the target began to fail.
        self._unmended: set[_Cause] = set()
        self._abandoned: set[_Cause] = set()  # only pages that are gone point at them

    def update(self, run: Run) -> dict[str, str]:
        """Returns, by the address of a failing file, the run's page to read again before that is believed."""
        breaks = self._find_faults()
        doubts = self._set_doubts_aside(breaks)
        self._find_widespread(breaks)
        self._follow_renamed_assets()
        self._end_findings(doubts.files)
        self._open_findings()
        return {url: page.url for url, page in doubts.pages.items() if page.was_read_since(run.created_at)}

    def _find_faults(self) -> dict[_Cause, BrokenTarget]:
        """Returns the regressions."""
        has_https = any(url.startswith("https:") for url in self._graph.pages)
        causes = {}
        for target in self._judged:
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

    def _set_doubts_aside(self, breaks: dict[_Cause, BrokenTarget]) -> Doubts:
        failing = {
            cause: target
            for cause, (target, _) in breaks.items()
            if target.kind in FILES and cause not in self._lasting and cause[1] != "mixed_content"
            if (known := self._targets.known(target)).checked_at and known.answer and known.answer.fault
        }
        doubts = Doubts(self._targets, {target: self._faults[cause].pages for cause, target in failing.items()})
        for cause, target in failing.items():
            if target in doubts.files:
                del self._faults[cause], breaks[cause]
        return doubts

    def _find_widespread(self, breaks: dict[_Cause, BrokenTarget]) -> None:
        spread, alike = Spread(self._targets), defaultdict(list)
        for cause, one in breaks.items():
            if cause[1] in SPREADING_CODES and self._may_spread(cause):
                if spread.is_wide(one):
                    self._faults[cause].is_widespread = True
                else:
                    alike[cause[1:]].append(one)
        for (code, key), some in alike.items():
            for target, _ in spread.among(some):
                self._faults[target.url, code, key].is_widespread = True

    def _judge(self, target: Target, cause: _Cause, users: list[PageNode]) -> set[PageNode]:
        """Returns the pages for which it is a regression."""
        (url, code, key), known = cause, self._targets.known(target)
        if users:
            (self._abandoned if all(page.is_gone for page in users) else self._unmended).add(cause)
        good_at = known.allowed_at if code == "asset_blocked" else known.good_at
        # A file that was renamed is missing, but no page that has been read since still asks for it.
        since = known.failing_since if good_at or target.kind in FILES else None
        if not (pages := [page for page in users if page.was_read_since(since)]):
            return set()
        example = min(pages, key=lambda page: page.id).url
        fault = self._faults[cause] = _Fault(target_problem(code, key, known.answer, len(pages), example), pages)
        if good_at and known.failing_since and code != "mixed_content":
            fault.is_regression, fault.good_at = True, good_at
            return set(pages)
        gains = {page: at for page in pages if page.gained and (at := gained_at(page.gained, url, page.checked_at))}
        if gains:
            fault.is_regression, fault.gain = True, min((at, page.id) for page, at in gains.items())
        return set(gains)

    def _may_spread(self, cause: _Cause) -> bool:
        finding = self._lasting.get(cause)
        if not finding:
            return True
        is_recent = finding.opened_at >= spreading_since()
        return finding.state == Finding.State.OPEN and (finding.from_first_crawl or is_recent)

    def _follow_renamed_assets(self) -> None:
        """A deploy gives a file a new version in its address. If it fails as before, that is the same finding."""
        old = defaultdict(list)
        for cause in self._lasting:
            if cause[1] in ASSET_CODES:
                old[_family(*cause)].append(cause)
        for cause, fault in self._faults.items():
            if cause in self._lasting or fault.good_at or not (earlier := old.get(_family(*cause))):
                continue
            fault.is_regression = False
            replaced = next((each for each in earlier if each in self._lasting and each not in self._unmended), None)
            if replaced and self._graph.is_whole:
                finding = self._lasting[cause] = self._lasting.pop(replaced)
                with exclusive():
                    if not self._rows.filter(subject=cause[0], code=cause[1], key=cause[2]).exists():
                        self._rows.filter(pk=finding.pk).update(subject=cause[0])

    def _end_findings(self, doubted: set[Target]) -> None:
        ended: dict[bool, list[int]] = {True: [], False: []}
        for finding, is_mended in self._endings(doubted):
            ended[is_mended].append(finding.pk)
        for is_mended, ids in ended.items():
            for batch in batched(ids):
                (resolve if is_mended else close)(Finding.objects.filter(pk__in=batch))

    def _endings(self, doubted: set[Target]) -> Iterator[tuple[Finding, bool]]:
        subjects = {url for url, _, _ in self._lasting}
        used = {target.url: target for target in self._judged if target.url in subjects}
        failing = {url for url, code, _ in self._unmended if code != "mixed_content"}
        unchecked = [each for each in self._targets.asked if each.kind in ASSETS and not self._is_checked(each)]
        awaited = {_family(each.url, code, "")[0] for each in (*unchecked, *doubted) for code in ASSET_CODES}
        for cause, finding in self._lasting.items():
            url, code, _ = cause
            if cause in self._unmended:
                fault = self._faults.get(cause)
                if fault and fault.is_widespread and finding.from_first_crawl:
                    yield finding, False  # it was always broken, but has now spread, which is a new finding
            elif not self._graph.is_whole and (url not in used or code not in ASSET_CODES):
                continue
            elif cause in self._abandoned:
                yield finding, False
            elif url not in used or code == "mixed_content":
                if not (code in ASSET_CODES and _family(*cause)[0] in awaited):
                    yield finding, True
            elif self._targets.known(used[url]).answer:
                yield finding, url not in failing
            elif not self._is_awaited(used[url]):
                yield finding, False

    def _is_checked(self, target: Target) -> bool:
        return bool(self._targets.known(target).checked_at)

    def _is_awaited(self, target: Target) -> bool:
        """Whether an answer may yet come."""
        page = self._graph.pages.get(target.url)
        return page.id not in self._targets.explained if page else target in self._targets.asked

    def _open_findings(self) -> None:
        product, by_url, now = self._graph.product, defaultdict(list), timezone.now()
        for cause, fault in self._faults.items():
            if cause not in self._lasting or self._graph.is_whole:  # a sample's count would be too low
                by_url[cause[0]].append(fault)
        for urls in batched(by_url):
            self._graph.keep_alive()
            since = {url: self._last_good_at(url, by_url[url]) for url in urls}
            with exclusive():
                findings = FindingBatch(self._rows.filter(subject__in=urls))
                for url in urls:
                    always_so = {each.problem[:2] for each in by_url[url] if not each.is_regression}
                    subject = Subject(product.pk, Finding.Kind.TARGET, subject=url)
                    problems = [each.problem for each in by_url[url]]
                    findings.reconcile(subject, problems, (), now, last_good_at=since[url], always_so=always_so)
                findings.save()
        if wide := {cause for cause, fault in self._faults.items() if fault.is_widespread}:
            unraised = self._rows.filter(widespread=False).values_list("pk", "subject", "code", "key")
            raise_to_errors(product, [pk for pk, *cause in unraised if tuple(cause) in wide])

    def _last_good_at(self, url: str, faults: list[_Fault]) -> datetime | None:
        """When the target last worked, or else when a page was last seen without it."""
        for fault in faults:
            is_new = (url, *fault.problem[:2]) not in self._lasting or fault.is_widespread
            if fault.gain and is_new:
                gained = datetime.fromtimestamp(fault.gain[0], UTC)
                before = Result.objects.filter(page=fault.gain[1], checked_at__lt=gained).order_by("-id").first()
                return before.checked_at if before else gained
        return next((fault.good_at for fault in faults if fault.good_at), None)


def _affected(target: Target, code: str, users: set[PageNode]) -> list[PageNode]:
    if code == "mixed_content":
        return [page for page in users if page.url.startswith("https:")]
    # A page may name itself as its canonical, whatever else is wrong with it.
    return [page for page in users if page.url != target.url or target.kind in FILES]


def _family(url: str, code: str, key: str) -> _Cause:
    """What the versions of an asset share. A rule of robots.txt, like a wrong host, hits a whole folder."""
    path = url.partition("?")[0]
    return (path.rpartition("/")[0] if code in ("asset_blocked", "asset_local") else path), code, key
