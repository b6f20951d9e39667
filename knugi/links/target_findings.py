"""Opening and ending the findings about targets."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from django.utils import timezone

from knugi.audit.codes import About, codes_about
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import ASSETS
from knugi.findings.spread import raise_to_errors
from knugi.findings.store import FindingBatch, Subject, close, resolve
from knugi.links.graph import Target
from knugi.links.target_faults import TargetCause, TargetFault, TargetFaults
from knugi.links.targets import Targets
from knugi.models import Finding, Result, Run

ASSET_CODES = codes_about(About.ASSET)


class TargetFindings:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._graph = targets.graph
        self._rows = self._graph.product.findings.lasting().filter(page=None, subject_kind=Finding.Kind.TARGET)
        self._lasting = {(each.subject, each.code, each.key): each for each in self._rows.defer("values")}
        self._faults = TargetFaults(targets, self._lasting)

    def update(self, run: Run) -> dict[str, str]:
        """Returns, by the address of a failing file, the run's page to read again before that is believed."""
        doubts = self._faults.doubts
        self._follow_renamed_assets()
        self._end_findings(doubts.files)
        self._open_findings()
        return {url: page.url for url, page in doubts.pages.items() if page.was_read_since(run.created_at)}

    def _follow_renamed_assets(self) -> None:
        """A deploy gives a file a new version in its address. If it fails as before, that is the same finding."""
        old = defaultdict(list)
        for cause in self._lasting:
            if cause[1] in ASSET_CODES:
                old[_family(*cause)].append(cause)
        for cause, fault in self._faults.current.items():
            if cause in self._lasting or fault.good_at or not (earlier := old.get(_family(*cause))):
                continue
            fault.is_regression = False
            replaced = next(
                (each for each in earlier if each in self._lasting and each not in self._faults.unmended), None
            )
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
        used = {target.url: target for target in self._faults.judged if target.url in subjects}
        failing = {url for url, code, _ in self._faults.unmended if code != "mixed_content"}
        unchecked = [each for each in self._targets.asked if each.kind in ASSETS and not self._is_checked(each)]
        awaited = {_family(each.url, code, "")[0] for each in (*unchecked, *doubted) for code in ASSET_CODES}
        for cause, finding in self._lasting.items():
            url, code, _ = cause
            if cause in self._faults.unmended:
                fault = self._faults.current.get(cause)
                if fault and fault.is_widespread and finding.from_first_crawl:
                    yield finding, False  # it was always broken, but has now spread, which is a new finding
            elif not self._graph.is_whole and (url not in used or code not in ASSET_CODES):
                continue
            elif cause in self._faults.abandoned:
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
        for cause, fault in self._faults.current.items():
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
        if wide := {cause for cause, fault in self._faults.current.items() if fault.is_widespread}:
            unraised = self._rows.filter(widespread=False).values_list("pk", "subject", "code", "key")
            raise_to_errors(product, [pk for pk, *cause in unraised if tuple(cause) in wide])

    def _last_good_at(self, url: str, faults: list[TargetFault]) -> datetime | None:
        """When the target last worked, or else when a page was last seen without it."""
        for fault in faults:
            is_new = (url, *fault.problem[:2]) not in self._lasting or fault.is_widespread
            if fault.gain and is_new:
                gained = datetime.fromtimestamp(fault.gain[0], UTC)
                before = Result.objects.filter(page=fault.gain[1], checked_at__lt=gained).order_by("-id").first()
                return before.checked_at if before else gained
        return next((fault.good_at for fault in faults if fault.good_at), None)


def _family(url: str, code: str, key: str) -> TargetCause:
    """What the versions of an asset share. A rule of robots.txt, like a wrong host, hits a whole folder."""
    path = url.partition("?")[0]
    return (path.rpartition("/")[0] if code in ("asset_blocked", "asset_local") else path), code, key
