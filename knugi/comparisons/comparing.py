"""One comparison, from its first page to its result."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from knugi.audit import Observation, Problem, Site
from knugi.audit.codes import About, codes_about
from knugi.audit.own_text import Repeated
from knugi.audit.spelling import site_of
from knugi.comparisons.breaks import Breaks
from knugi.comparisons.fetching import SiteFetcher
from knugi.comparisons.in_browser import BrowserComparison
from knugi.comparisons.judging import Pair, ProductionTexts, judge
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import ComparisonSample, SampledPage
from knugi.comparisons.side_by_side import SideBySide
from knugi.comparisons.site_changes import SharedChanges
from knugi.comparisons.site_checks import InboundLinks, Titles
from knugi.comparisons.sitemaps import Sitemaps
from knugi.comparisons.staging_only import StagingOnly
from knugi.comparisons.targets import StagingTargets
from knugi.comparisons.unread import SiteAccess, why_no_baseline, why_unread
from knugi.db.bulk import batched
from knugi.findings.confirm import SecondLook
from knugi.messages import Message
from knugi.models import RepeatedText
from knugi.models.comparisons import Staging
from knugi.rendering.installation import has_browser_check
from knugi.tasks.work import Work

_MOST_CAUSES = 100
# So many pages of both sites are in memory at once.
_BATCH = 150
# These name the address that answered, which is staging's.
_OF_THE_ANSWER = codes_about(About.FAILURE, About.ANSWER)


class _Look(NamedTuple):
    staging: Observation  # as it was fetched
    live: Observation  # as production would show it
    pair: Pair


class Comparer:
    def __init__(
        self, work: Work, sample: ComparisonSample, mirror: Mirror, production: SiteFetcher, staging: SiteFetcher
    ) -> None:
        self._work, self._sample, self._mirror = work, sample, mirror
        self._production, self._staging = production, staging
        self._access = SiteAccess(mirror, staging, sample)
        self._staging_only = StagingOnly(disallows_all=self._access.disallows_all)
        self._breaks, self._side_by_side = Breaks(production.product, sample, mirror), SideBySide(mirror)
        self._titles, self._inbound = Titles(), InboundLinks(sample, mirror)
        self._shared = SharedChanges()
        self._second_look = SecondLook(production.product, production.retries)
        self._targets = StagingTargets(mirror, production, staging, self._staging_only, self._second_look)
        self._sitemaps = Sitemaps(mirror, production, staging)
        self._settings = Staging.of(production.product)
        self._texts: ProductionTexts | None = None
        self._compared: set[str] = set()
        self._answering: set[str] = set()
        self._shown: list[SampledPage] = []
        self._what_to_install: Message | None = None

    def result(self) -> dict[str, Any]:
        self._compare_pages(self._sample.first)
        self._access.conclude()
        self._compare_pages(self._sample.follow_up(self._breaks.doubtful_groups()))
        self._compare_sites()
        return {
            "compared": len(self._compared),
            "not_compared": len(self._side_by_side.unread),
            "size": len(self._sample.pages),
            "causes": self._breaks.causes()[:_MOST_CAUSES],
            "site_changes": self._shared.rows(self._breaks.judged, self._breaks.reach),
            "reminders": [each.dump() for each in self._staging_only.reminders()],
            "notes": [each.dump() for each in self._notes()],
            "pages": self._side_by_side.rows(),
        }

    def _compare_pages(self, pages: list[SampledPage]) -> None:
        self._work.progress(total=self._work.task.done + len(pages))
        for batch in batched(pages, _BATCH):
            for fetcher in (self._production, self._staging):
                fetcher.prepare([page.url for page in batch])
            seen = [(page, *self._observe(page)) for page in batch]
            if not self._texts:  # the first batch has pages of every group
                stored = RepeatedText.objects.filter(product=self._production.product).first()
                known = stored.as_sets() if stored else Repeated()
                self._texts = ProductionTexts((each[:2] for each in seen), known, f"{self._mirror.production}/")
            for page, production, staging in seen:
                self._work.progress()
                self._judge(page, production, staging, self._texts.site_for(page, self._is_private))

    def _is_private(self, url: str) -> bool:
        """Staging's links to itself will be production's."""
        is_own = site_of(url) == site_of(self._mirror.staging)
        return not is_own and self._settings.is_private(self._mirror.production, url)

    def _observe(self, page: SampledPage) -> tuple[Observation, Observation]:
        production, staging = self._production.observe(page.url), self._observe_staging(page)
        self._access.add(production, staging)
        self._what_to_install = self._what_to_install or staging.what_to_install
        self._work.progress(self._work.task.done + 1)
        return production, staging

    def _observe_staging(self, page: SampledPage) -> Observation:
        return self._staging.observe(self._mirror.to_staging(page.url), twin_of=page.url)

    def _look(self, production: Observation, staging: Observation, site: Site) -> _Look | Message:
        """A message says why the two cannot be compared."""
        if reason := why_unread(production, staging, self._mirror, disallows_all=self._access.disallows_all):
            return reason
        live = self._staging_only.without(self._mirror.as_if_live(staging), production)
        pair = judge(production, live, site)
        return why_no_baseline(self._production.product, production, live, pair) or _Look(staging, live, pair)

    def _judge(self, page: SampledPage, production: Observation, staging: Observation, site: Site) -> None:
        look = self._second_look.settle(
            self._look(production, staging, site),
            lambda: self._look(production, self._observe_staging(page), site),
            # A failure that may pass has had its retries.
            lambda each: each.pair.breaks if isinstance(each, _Look) and not each.staging.transient else (),
            self._work.sleep,
            on_key_page=page.is_key,
        )
        if not isinstance(look, _Look):
            self._side_by_side.add_unread(page.url, look)
            return
        staging, live, pair = look
        self._compared.add(page.url)
        self._breaks.judged[page.group] += production.ok or bool(pair.breaks)
        self._side_by_side.add_page(page, production, live, pair)
        self._shared.add(page, pair, production, live)
        for problem in pair.breaks:
            if problem.code in _OF_THE_ANSWER and "url" in problem.values:
                problem.values["url"] = staging.final_url
            self._add(page, problem)
        if pair.shows_both and production.links and staging.links:
            links, is_indexable = (production.links.unpack(), staging.links.unpack()), pair.after.verdict == "indexable"
            if production.text:
                self._shown.append(page)
            self._titles.add(page, production, live, pair)
            self._targets.add(page, *links)
            self._inbound.add(page, *links, is_indexable=is_indexable)
            if pair.before.memory.indexable:
                self._staging_only.count(page, staging)
            if is_indexable:
                self._answering.add(page.url)

    def _compare_sites(self) -> None:
        unlinked = self._inbound.breaks(is_whole=len(self._compared) == len(self._sample.pages))
        for page, problem in (*self._staging_only.breaks(), *self._titles.breaks(), *unlinked):
            self._add(page, problem)
        take_all = self._work.task.options["limit"] == 0
        asked_as_pages = self._compared | self._side_by_side.unread
        failing = set()
        for target, problem in self._targets.breaks(self._work, asked_as_pages, take_all=take_all):
            self._breaks.add_other(target.url, problem, target.pages)
            failing.add(self._mirror.to_production(target.url))
        if has_browser_check(self._production.product):
            self._compare_in_browser(failing)
        if lost := self._sitemaps.loss(self._answering):
            self._breaks.add_other(lost.values["url"], lost, [])
        for url, reason in (self._targets.unread | self._sitemaps.unread).items():
            self._side_by_side.add_unread(url, reason)

    def _compare_in_browser(self, failing_files: set[str]) -> None:
        browser = BrowserComparison(self._work, self._mirror, self._production.product, self._staging.product)
        for page, problem in browser.breaks(self._shown, failing_files):
            self._add(page, problem)
        self._breaks.opened = browser.opened
        for url, reason in browser.unread.items():
            self._side_by_side.add_unread(url, reason)
        if browser.advice and not self._what_to_install:
            self._what_to_install = Message("No page was opened in a browser. %(advice)s", advice=browser.advice)

    def _add(self, page: SampledPage, problem: Problem) -> None:
        self._breaks.add(page, problem)
        self._side_by_side.add_break(page, problem)

    def _notes(self) -> Iterator[Message]:
        if count := self._sample.elsewhere:
            yield Message("Pages on other hosts, which were left out: %(count)s.", count=count)
        if count := len(self._compared) - self._breaks.judged.total():
            yield Message(
                "Pages that production does not show, so that nothing on them is a break: %(count)s.", count=count
            )
        if count := self._targets.left_out:
            yield Message("Links and files that were not checked: %(count)s.", count=count)
        if self._sitemaps.left_out:
            yield Message("The sitemaps were left out, since they are too many or on another host.")
        if self._what_to_install:
            yield self._what_to_install
