"""The links, images, stylesheets and scripts of staging's pages, checked there and then on production."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from django.conf import settings

from knugi.audit import Problem, thresholds
from knugi.audit.spelling import site_of
from knugi.audit.targets import LOCAL, TargetAnswer, is_local, target_causes
from knugi.comparisons.fetching import SiteFetcher
from knugi.comparisons.mirror import Mirror
from knugi.comparisons.sampling import SampledPage
from knugi.comparisons.staging_only import StagingOnly
from knugi.extract.link_list import ASSETS, FILES, Link
from knugi.findings.confirm import SecondLook
from knugi.hosts.polite import is_in_trouble, unfetched
from knugi.links.checking import answer_of, target_problem
from knugi.messages import Message, Refusal
from knugi.models import Product
from knugi.net.fetch import Fetch
from knugi.net.urls import origin_of
from knugi.tasks.work import Work

# What a comparison of a sample asks for, at most.
MOST_ASSETS, MOST_OTHERS = 40, 80


@dataclass(slots=True)
class StagingTarget:
    kind: str
    url: str  # as it will be after the launch
    written: str
    turn: int  # how many new targets its first page had before it
    pages: list[SampledPage] = field(default_factory=list)
    is_followed: bool = False


class _Reply(NamedTuple):
    fetch: Fetch
    answer: TargetAnswer | None
    causes: list[tuple[str, str]]


class StagingTargets:
    def __init__(
        self,
        mirror: Mirror,
        production: SiteFetcher,
        staging: SiteFetcher,
        staging_only: StagingOnly,
        second_look: SecondLook,
    ) -> None:
        self._mirror, self._production, self._staging, self._staging_only = mirror, production, staging, staging_only
        self._second_look = second_look
        self._sites = {site_of(mirror.production), *production.product.link_hosts}
        self._targets: dict[tuple[str, str], StagingTarget] = {}
        self._on_production: set[tuple[str, str]] = set()
        self._down: set[str] = set()
        self.left_out = 0
        # Why a target of the site could not be compared, by its address on production.
        self.unread: dict[str, Message] = {}

    def add(self, page: SampledPage, production: list[Link], staging: list[Link]) -> None:
        self._on_production.update(_without_version(link.kind, link.url) for link in production)
        known = len(self._targets)
        for kind, written, _text, nofollow in staging:
            url = self._mirror.to_production(written)
            target = self._targets.setdefault(
                (kind, url), StagingTarget(kind, url, written, len(self._targets) - known)
            )
            target.is_followed |= not nofollow
            if target.pages[-1:] != [page]:
                target.pages.append(page)

    def breaks(self, work: Work, compared: set[str], *, take_all: bool) -> Iterator[tuple[StagingTarget, Problem]]:
        """A target that was `compared` as a page has breaks of its own."""
        asked = []
        for target in self._targets.values():
            if self._is_new(target):
                yield from ((target, self._problem(target, *cause)) for cause in self._faults_of_address(target))
            if (target.url not in compared or target.kind in FILES) and self._is_asked(target):
                asked.append(target)
        chosen = asked if take_all else self._most_important(asked)
        self.left_out = len(asked) - len(chosen)
        work.progress(total=work.task.done + len(chosen))
        for target in chosen:
            yield from ((target, problem) for problem in self._check(target))
            work.progress(work.task.done + 1)

    def _faults_of_address(self, target: StagingTarget) -> list[tuple[str, str]]:
        if target.kind not in FILES:
            return []
        if self._is_local(target):
            return target_causes(target.kind, TargetAnswer(LOCAL), outside=False)
        is_mixed = self._mirror.production.startswith("https:") and target.url.startswith("http:")
        return [("mixed_content", "")] if is_mixed else []

    def _is_new(self, target: StagingTarget) -> bool:
        return _without_version(target.kind, target.url) not in self._on_production

    def _is_local(self, target: StagingTarget) -> bool:
        return site_of(target.url) not in self._sites and is_local(target.url, settings.KNUGI_ALLOW_NETWORKS)

    def _is_asked(self, target: StagingTarget) -> bool:
        mode = self._production.product.check_links
        if mode == Product.CheckLinks.NONE or self._is_local(target):
            return False
        if origin_of(target.url) == self._mirror.production:
            # What production keeps crawlers from, such as a cart, is left alone on staging too.
            return target.is_followed and (target.kind in ASSETS or self._production.allows(target.url))
        # Another host answers both sites alike.
        return self._is_new(target) and (mode == Product.CheckLinks.ALL or site_of(target.url) in self._sites)

    def _most_important(self, targets: list[StagingTarget]) -> list[StagingTarget]:
        """The new and the much used go first. The pages take turns, so that one gallery does not use up the checks."""
        assets = sorted((each for each in targets if each.kind in ASSETS), key=lambda each: -len(each.pages))
        others = sorted(
            (each for each in targets if each.kind not in ASSETS),
            key=lambda each: (not self._is_new(each), len(each.pages) < thresholds.GROUP_PAGES, each.turn),
        )
        return assets[:MOST_ASSETS] + others[:MOST_OTHERS]

    def _check(self, target: StagingTarget) -> list[Problem]:
        is_own = origin_of(target.url) == self._mirror.production
        url = self._mirror.to_staging(target.written)
        fetcher = self._staging if is_own else self._production
        ask = partial(self._ask, fetcher, target, url)
        seen = self._second_look.settle(
            ask(),
            ask,
            # A failure that may pass has had its retries.
            lambda each: () if each.fetch.transient else [self._problem(target, *cause) for cause in each.causes],
            fetcher.sleep,
            # This one answer can make an error of a whole group, so it is doubted as a key page's is.
            on_key_page=len(target.pages) >= thresholds.GROUP_PAGES,
        )
        causes = self._new_causes(target, seen) if is_own else seen.causes
        return [self._problem(target, code, key, seen.answer) for code, key in causes]

    def _new_causes(self, target: StagingTarget, seen: _Reply) -> list[tuple[str, str]]:
        """The faults of one of the site's own targets that the release would bring."""
        # Staging sites often have no uploads, and show production's files.
        is_on_production = target.kind in FILES and seen.fetch.url != target.written
        is_unread = is_in_trouble(seen.fetch) and not seen.causes
        if not is_unread and not (seen.causes and (is_on_production or not self._is_new(target))):
            return seen.causes
        live = self._ask(self._production, target, target.url)
        if is_unread or is_in_trouble(live.fetch):
            # A link that fails alike on both sides, as to a login behind a firewall, must not shut the gate for good.
            if is_in_trouble(seen.fetch) and is_in_trouble(live.fetch) and target.kind not in ASSETS:
                self.left_out += 1
            else:
                self.unread[target.url] = unfetched((seen if is_unread else live).fetch).message
            return []
        if is_on_production and not live.causes:
            return [cause for cause in seen.causes if cause[0] == "asset_blocked"]
        return [] if not self._is_new(target) and (live.causes or not live.answer) else seen.causes

    def _ask(self, fetcher: SiteFetcher, target: StagingTarget, url: str) -> _Reply:
        is_own, is_staging = origin_of(target.url) == self._mirror.production, fetcher is self._staging
        if origin_of(url) not in self._down:
            try:
                robots, fetch = fetcher.robots_of(url), fetcher.retried(partial(fetcher.get_target, url))
            except Refusal:  # its host is down, or has asked for a pause
                if is_own:
                    raise
                self._down.add(origin_of(url))
        if origin_of(url) in self._down:
            self.left_out += 1
            return _Reply(Fetch(url, "error"), None, [])
        answer = answer_of(
            target.kind, fetch, None if is_staging and self._staging_only.disallows_all else robots, own=is_own
        )
        if answer and is_staging and self._staging_only.is_all_noindex:
            answer = answer._replace(noindex=False)
        outside = site_of(target.url) not in self._sites
        return _Reply(fetch, answer, target_causes(target.kind, answer, outside=outside) if answer else [])

    def _problem(self, target: StagingTarget, code: str, key: str, answer: TargetAnswer | None = None) -> Problem:
        return target_problem(code, key, answer, len(target.pages), self._mirror.to_staging(target.pages[0].url))


def _without_version(kind: str, url: str) -> tuple[str, str]:
    """A release gives a stylesheet or a script a new version in its query."""
    return kind, url.partition("?")[0] if kind in ASSETS else url
