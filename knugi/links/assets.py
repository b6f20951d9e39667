"""A spot check's work on links, here and now, outside the queue: its pages' assets, and whether breaks are mended."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from itertools import islice

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from knugi.audit import thresholds
from knugi.audit.targets import TargetAnswer
from knugi.db.locking import exclusive
from knugi.extract.link_list import ASSETS
from knugi.findings.confirm import SecondLook
from knugi.hosts.polite import PoliteFetcher
from knugi.iterables import interleave
from knugi.links.checking import ask_for, problems_of, save_answer_of
from knugi.links.choosing import longest_unchecked_first, target_of_finding
from knugi.links.graph import PageNode, Target, read_pages
from knugi.links.lookup import links_from, page_ids
from knugi.links.recent import Recent
from knugi.links.second_reading import links_of, mark_followed_up, save_reading
from knugi.links.site import Site
from knugi.links.target_findings import TargetFindings, lasting_on_targets
from knugi.messages import Refusal
from knugi.models import Finding, Page, Run
from knugi.models.links import LinkSummary, LinkTarget
from knugi.models.renderings import PageRendering
from knugi.net.urls import normalise, origin_of

# Beyond a few assets, a spot check keeps some requests for its other work. The next check takes the next ones.
_FEW_ASSETS = 4
_KEPT_REQUESTS = 6
# It stops looking for fixes after so many breaks that are still there.
_MOST_UNMENDED = 2


def check_assets(run: Run, fetcher: PoliteFetcher) -> None:
    """If the budget runs out, what was checked counts."""
    check = _SpotCheck(run, fetcher)
    try:
        check.check_assets()
        check.look_for_fixes()
    finally:
        check.judge()


class _SpotCheck:
    def __init__(self, run: Run, fetcher: PoliteFetcher) -> None:
        self._run, self._product, self._fetcher = run, run.product, fetcher
        self._site = Site(run.product)
        self._recent = Recent(run.results.all(), run.created_at)
        self._second_look = SecondLook(run.product, run.retries)
        self._answers: dict[str, TargetAnswer | None] = {}
        self._unreachable: set[str] = set()
        self._has_failed = False
        self._dropped: set[str] = set()

    def check_assets(self) -> None:
        """Those of the run's pages, the longest unchecked first."""
        parts = self._site.parts(self._recent.ids)
        assets = [each for part in parts for each in part.targets if each.kind in ASSETS and each.is_asked]
        most = max(_FEW_ASSETS, self._fetcher.budget.left - _KEPT_REQUESTS) if self._fetcher.budget else None
        for target in sorted((each for each in assets if not each.is_outside), key=longest_unchecked_first)[:most]:
            self._check(target)

    def look_for_fixes(self) -> None:
        """Of the open regressions, errors first and then the longest unchecked."""
        rows = LinkTarget.objects.filter(product=self._product, url=OuterRef("subject"))
        breaks = lasting_on_targets(self._product).filter(from_first_crawl=False).exclude(state=Finding.State.ACCEPTED)
        breaks = breaks.alias(checked_at=Subquery(rows.values("checked_at"))).order_by("severity", "checked_at")
        unmended = 0
        for url, code, values in breaks.values_list("subject", "code", "values"):
            if unmended == _MOST_UNMENDED or not self._has_requests():
                break
            self._site.look_up([target := target_of_finding(url, code)])
            answer = self._check(target) if target.is_asked and code != "mixed_content" else None
            if not (answer and not problems_of(target.kind, answer)) and not self._is_dropped(url, values["page"]):
                unmended += 1

    def judge(self) -> None:
        while True:
            findings = TargetFindings(self._site)
            for part in self._site.parts(self._recent.ids):
                findings.add(part)
            if not (pages := findings.update(self._run, self._recent, also=self._dropped)):
                return
            url = next(iter(pages.values()))
            links = links_of(self._fetcher.get_page(url))
            with exclusive():
                mark_followed_up(self._product, [file for file, page in pages.items() if page == url])
                save_reading(self._product, url, links)

    def _has_requests(self) -> bool:
        """One is kept to read the page of a failing asset again. After a failure, a second look must not take it."""
        return not self._fetcher.budget or self._fetcher.budget.left > 1 + self._has_failed

    def _check(self, target: Target) -> TargetAnswer | None:
        origin = origin_of(target.url)
        if target.url not in self._answers and origin not in self._unreachable and self._has_requests():
            try:
                self._answers[target.url] = self._ask(target)
            except Refusal:  # its host is down, or has asked for a pause
                self._unreachable.add(origin)
        return self._answers.get(target.url)

    def _ask(self, target: Target) -> TargetAnswer | None:
        ask = partial(ask_for, target.kind, target.url, self._product, self._fetcher)
        answer = ask()
        if not target.known.failing_since:
            answer = self._second_look.settle(answer, ask, partial(problems_of, target.kind), self._fetcher.sleep)
            self._has_failed |= bool(answer and answer.fault)
        with exclusive():
            save_answer_of(self._product.pk, target.url, answer, self._run.created_at)
        return answer

    def _is_dropped(self, url: str, example: str) -> bool:
        """Whether the pages have stopped pointing at a target. If so, what was read of them earlier no longer counts.

        A few stand for the rest where most of each group had it, since it then came from a template.
        """
        named = read_pages(page_ids(self._product.pk, [normalise(example)]).values())
        if not all(self._has_dropped(page, url) for page in named):
            return False
        groups: defaultdict[int | None, list[PageNode]] = defaultdict(list)
        for part in self._site.parts_pointing_at([url]):
            for page in set().union(*(users for _, users in part.users(part.targets))):
                if page.was_read_since(self._run.created_at):
                    return False
                if page.is_seen and page.url != normalise(example):
                    groups[page.group].append(page)
        is_few = sum(map(len, groups.values())) <= thresholds.GROUP_PAGES
        if not (is_few or all(self._is_most_of(group, pages) for group, pages in groups.items())):
            return False
        sample = islice(interleave(*sorted(groups.values(), key=len, reverse=True)), thresholds.GROUP_PAGES)
        if not all(self._has_dropped(page, url) for page in sample):
            return False
        self._note_dropped(url)
        return True

    def _is_most_of(self, group: int | None, pages: list[PageNode]) -> bool:
        """Those that this check has crawled are left out, since they may have just dropped it."""
        crawled = sum(page.group == group for page in self._recent.pages)
        return len(pages) + 1 >= (self._site.seen.get(group, 0) - crawled) * thresholds.GROUP_SHARE

    def _has_dropped(self, page: PageNode, url: str) -> bool:
        stored = {link.url for link in links_from(Page(pk=page.id, product=self._product)) or ()}
        if url not in stored or page.was_read_since(self._run.created_at):
            return not _has_a_version(stored, url)
        # What a page's scripts add cannot be told from its HTML.
        if self._has_requests() and not PageRendering.objects.filter(page=page.id).exists():
            with suppress(Refusal):
                now = {link.url for link in links_of(self._fetcher.get_page(page.url))}
                # An error page lacks the link too.
                return not _has_a_version(now, url) and 2 * len(now & stored) >= len(stored) - 1 and bool(now)
        return False

    def _note_dropped(self, url: str) -> None:
        with exclusive():
            summary = LinkSummary.objects.get_or_create(product=self._product)[0]
            summary.dropped[url] = timezone.now().timestamp()
            summary.save(update_fields=["dropped"])
        self._site.summary.dropped = summary.dropped
        self._dropped.add(url)


def _has_a_version(urls: Iterable[str], url: str) -> bool:
    """The address itself or, of a stylesheet or script, one with another query."""
    path = url.partition("?")[0]
    return any(each == url or (path.endswith((".css", ".js")) and each.partition("?")[0] == path) for each in urls)
