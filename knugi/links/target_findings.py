"""Opening and ending the findings about targets."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from knugi.audit.codes import CODES, About, codes_about
from knugi.audit.targets import IS_PAGE, TargetAnswer, target_causes
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import ASSETS, KINDS, LINK
from knugi.findings.spread import raise_to_errors, spreading_since
from knugi.findings.store import FindingBatch, Subject, close, resolve
from knugi.links.doubts import find_doubts
from knugi.links.graph import Part, Target, read_pages
from knugi.links.recent import Recent
from knugi.links.site import Site, answer_of_page
from knugi.links.spread import Spread
from knugi.links.target_faults import TargetCause, TargetFault, TargetFaults
from knugi.models import Finding, Product, Result, Run
from knugi.net.urls import readable


def lasting_on_targets(product: Product) -> QuerySet[Finding]:
    return product.findings.lasting_about(Finding.Kind.TARGET)


def emptied_pages(product: Product) -> QuerySet[Finding]:
    """The open findings of rendered pages that came out wrong, with a script error or a failed request."""
    wrong = product.findings.filter(state=Finding.State.OPEN, code__in=codes_about(About.WRONG_PAGE))
    return wrong.filter(values__has_key="diagnosis")


class TargetFindings:
    """`add` the parts of the whole site, or those of the recent pages. Then `update` once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._rows = lasting_on_targets(site.product)
        columns = ("pk", "subject", "code", "key", "values", "state", "opened_at", "from_first_crawl", "widespread")
        self._lasting: dict[TargetCause, Any] = {
            TargetCause(row.subject, row.code, row.key): row for row in self._rows.values_list(*columns, named=True)
        }
        self._faults = TargetFaults(site, {cause.url for cause in self._lasting})

    def add(self, part: Part) -> None:
        self._faults.add(part)

    def update(self, run: Run, recent: Recent | None = None, also: Iterable[str] = ()) -> dict[str, str]:
        """Returns, by the address of a failing file, the run's page to read again before that is believed.

        With `recent`, only what those pages show to have changed is judged, and `also` these addresses.
        """
        if recent:
            self._narrow_to(self._suspects(recent).union(also))
        current = {cause: fault for cause, fault in self._faults.found.items() if fault.latest}
        self._leave_to_emptied_pages(current)
        doubts = find_doubts(fault for cause, fault in current.items() if fault.hit and cause not in self._lasting)
        for fault in doubts.faults:
            del current[fault.cause]
        wide = {fault.cause for fault in Spread(self._site).among(filter(self._may_spread, current.values()))}
        renamed = self._follow_renamed_assets(current.values())
        self._end_findings(wide, [fault.target for fault in doubts.faults])
        lasting = {
            cause: fault for cause, fault in self._faults.found.items() if cause in self._lasting and fault.pages
        }
        self._open_findings((lasting | current).values(), renamed, wide)
        return {url: page.url for url, page in doubts.pages.items() if page.was_read_since(run.created_at)}

    def _leave_to_emptied_pages(self, faults: dict[TargetCause, TargetFault]) -> None:
        """A file without which pages render empty gets no finding beside theirs, which names it and shows the harm."""
        if new := [cause for cause in faults if cause.is_of_asset and cause not in self._lasting]:
            rows = emptied_pages(self._site.product).values_list("from_first_crawl", "page__rendering__failed_requests")
            named = {(url, was_always_so) for was_always_so, failed in rows.iterator() for url, _ in failed or ()}
            for cause in new:
                # A page that was always empty hides no regression.
                if (cause.url, False) in named or ((cause.url, True) in named and not faults[cause].hit):
                    del faults[cause]

    def _suspects(self, recent: Recent) -> set[str]:
        """The addresses of which the recent pages and checks show something else than the findings say."""
        found = self._faults.found
        read = {readable(url) for url in (*(page.url for page in recent.pages), *recent.left)}
        new = [fault for cause, fault in found.items() if fault.latest and cause not in self._lasting]
        spreading = [fault for fault in found.values() if self._may_spread(fault) and not self._is_wide(fault.cause)]
        urls = {fault.cause.url for fault in (*new, *spreading)}
        alike = {fault.cause[1:] for fault in spreading}
        for cause, finding in self._lasting.items():
            example = finding.values.get("page")
            if (cause[1:] in alike and self._is_young(finding)) or cause.url in recent.left:
                urls.add(cause.url)
            elif not self._stands(cause):
                is_met = cause.url in self._faults.used or example in read
                if is_met or _has_version(cause, self._faults.assets.values()):
                    urls.add(cause.url)
            elif example in read and example != readable(found[cause].example.url):
                urls.add(cause.url)  # the page that it names may no longer point at the target
        subjects = {cause.url for cause in self._lasting}
        for page in recent.turned:
            if page.url in subjects or (page.verdict in ("redirect", "noindex") and not page.is_explained):
                urls.add(page.url)
        return urls.union(self._answered_otherwise(recent.since, subjects))

    def _answered_otherwise(self, since: datetime, subjects: Collection[str]) -> Iterator[str]:
        """Of the targets that have been checked although no recent page uses them."""
        met = {cause.url for cause in self._faults.found}.union(self._faults.used)
        told = {(cause.url, cause.key) for cause in self._lasting}
        rows = self._site.product.link_targets.filter(checked_at__gte=since).exclude(answer=None)
        for url, answer, failing_since in rows.values_list("url", "answer", "failing_since"):
            key = "" if (fault := TargetAnswer(*answer or ()).fault) == IS_PAGE else fault
            if url not in met and ((url, key) not in told if failing_since else url in subjects):
                yield url

    def _narrow_to(self, urls: set[str]) -> None:
        """Judge these addresses alone, by all the pages that point at them. Of one that works, those do not matter."""
        families = {cause.family for cause in self._faults.found if cause.url in urls and cause.is_of_asset}
        urls |= {cause.url for cause in self._lasting if cause.family in families}
        self._lasting = {cause: finding for cause, finding in self._lasting.items() if cause.url in urls}
        working = self._working(urls)
        assets, self._faults = self._faults.assets, TargetFaults(self._site, {cause.url for cause in self._lasting})
        self._faults.assets, self._faults.used = assets, working
        for part in self._site.parts_pointing_at(urls - working.keys()):
            self._faults.add(part)

    def _working(self, urls: set[str]) -> dict[str, Target]:
        """Those whose last check showed nothing that is a fault for a link of any kind."""
        insecure = {cause.url for cause in (*self._faults.found, *self._lasting) if cause.code == "mixed_content"}
        self._site.look_up(targets := [Target(LINK, url, followed=True) for url in urls - insecure])
        return {
            target.url: target
            for target in targets
            if (answer := target.known.answer) and not any(target_causes(kind, answer, outside=False) for kind in KINDS)
        }

    def _is_wide(self, cause: TargetCause) -> bool:
        return cause in self._lasting and self._lasting[cause].widespread

    def _may_spread(self, fault: TargetFault) -> bool:
        finding = self._lasting.get(fault.cause)
        return bool(fault.hit) and CODES[fault.cause.code].spreads and (not finding or self._is_young(finding))

    def _is_young(self, finding: Any) -> bool:
        """One that was always so has no age, since pages may gain its target at any time."""
        is_recent = finding.from_first_crawl or finding.opened_at >= spreading_since()
        return finding.state == Finding.State.OPEN and is_recent

    def _follow_renamed_assets(self, current: Iterable[TargetFault]) -> set[TargetCause]:
        """A deploy gives a file a new version in its address. If it fails as before, that is the same finding.

        Returns the causes of such versions, which are no regressions.
        """
        old, renamed = defaultdict(list), set()
        for cause in self._lasting:
            if cause.is_of_asset:
                old[cause.family].append(cause)
        for fault in current:
            cause = fault.cause
            if cause in self._lasting or fault.good_at or not (earlier := old.get(cause.family)):
                continue
            renamed.add(cause)
            if replaced := next((each for each in earlier if each in self._lasting and not self._stands(each)), None):
                finding = self._lasting[cause] = self._lasting.pop(replaced)
                with exclusive():
                    if not self._rows.filter(subject=cause.url, code=cause.code, key=cause.key).exists():
                        self._rows.filter(pk=finding.pk).update(subject=cause.url)
        return renamed

    def _stands(self, cause: TargetCause) -> bool:
        """Whether a page that is not gone points at the faulty target, as far as is known."""
        return cause in self._faults.found and self._faults.found[cause].pages > 0

    def _end_findings(self, wide: set[TargetCause], doubted: list[Target]) -> None:
        ended: dict[bool, list[int]] = {True: [], False: []}
        for cause, is_mended in list(self._endings(wide, doubted)):
            ended[is_mended].append(self._lasting.pop(cause).pk)
        for is_mended, ids in ended.items():
            for batch in batched(ids):
                (resolve if is_mended else close)(Finding.objects.filter(pk__in=batch))

    def _endings(self, wide: set[TargetCause], doubted: list[Target]) -> Iterator[tuple[TargetCause, bool]]:
        """The causes whose findings end, each with whether it was mended."""
        found, used = self._faults.found, self._faults.used
        failing = {cause.url for cause in found if cause.code != "mixed_content" and self._stands(cause)}
        unchecked = [each for each in self._faults.assets.values() if each.is_asked and not each.known.checked_at]
        awaited = [*unchecked, *(each for each in doubted if each.kind in ASSETS)]
        pages = {page.url: page for page in read_pages(each.page for each in used.values() if each.page)}
        for cause, finding in self._lasting.items():
            if self._stands(cause):
                if cause in wide and finding.from_first_crawl:
                    yield cause, False  # it was always broken, but has now spread, which is a new finding
            elif cause in found:  # only pages that are gone point at it
                yield cause, False
            elif cause.url not in used or cause.code == "mixed_content":
                if not _has_version(cause, awaited):
                    yield cause, True
            elif page := pages.get(cause.url):
                if answer_of_page(page, used[cause.url].kind):
                    yield cause, cause.url not in failing
                elif page.is_explained or page.verdict == "http_error":
                    yield cause, False
            elif used[cause.url].known.answer:
                yield cause, cause.url not in failing
            elif not used[cause.url].is_asked:
                yield cause, False

    def _open_findings(self, faults: Iterable[TargetFault], renamed: set[TargetCause], wide: set[TargetCause]) -> None:
        """Those that are open already get their new values."""
        product, by_url, now = self._site.product, defaultdict(list), timezone.now()
        for fault in faults:
            by_url[fault.cause.url].append(fault)
        for urls in batched(url for url, some in by_url.items() if not all(map(self._is_stored, some))):
            self._site.keep_alive()
            since = {url: self._last_good_at(by_url[url]) for url in urls}
            with exclusive():
                findings = FindingBatch(self._rows.filter(subject__in=urls))
                for url in urls:
                    always_so = {each.cause[1:] for each in by_url[url] if not each.hit or each.cause in renamed}
                    subject = Subject(product.pk, Finding.Kind.TARGET, subject=url)
                    problems = [each.problem for each in by_url[url]]
                    findings.reconcile(subject, problems, (), now, last_good_at=since[url], always_so=always_so)
                findings.save()
        if wide := {cause for cause in wide if not self._is_wide(cause)}:
            unraised = self._rows.filter(widespread=False).values_list("pk", "subject", "code", "key")
            raise_to_errors(product, [pk for pk, *cause in unraised if tuple(cause) in wide])

    def _is_stored(self, fault: TargetFault) -> bool:
        return fault.cause in self._lasting and self._lasting[fault.cause].values == fault.problem.values

    def _last_good_at(self, faults: list[TargetFault]) -> datetime | None:
        """When the target last worked, or else when a page was last seen without it."""
        for fault in faults:
            if fault.gain and fault.cause not in self._lasting:
                gained = datetime.fromtimestamp(fault.gain[0], UTC)
                before = Result.objects.filter(page=fault.gain[1], checked_at__lt=gained).order_by("-id").first()
                return before.checked_at if before else gained
        return next((fault.good_at for fault in faults if fault.good_at), None)


def _has_version(cause: TargetCause, assets: Iterable[Target]) -> bool:
    """Whether one of the assets may be another version of the cause's."""
    return cause.is_of_asset and any(cause._replace(url=each.url).family == cause.family for each in assets)
