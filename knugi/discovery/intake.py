"""Choosing which linked addresses are read on trial, and counting those that are left out unread."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from knugi.db.bulk import batched
from knugi.discovery import thresholds
from knugi.discovery.addresses import Kind, is_dated
from knugi.discovery.pages import SOUND, not_left_out
from knugi.discovery.patterns import Members, kinds_of, members_of, note_patterns
from knugi.discovery.scope import Scope
from knugi.hosts.polite import PoliteFetcher
from knugi.links.graph import NOTHING_KNOWN, Known
from knugi.links.lookup import page_ids
from knugi.links.site import known_of
from knugi.messages import Refusal
from knugi.models import Page
from knugi.models.discovery import LeftOut, Reason
from knugi.net.urls import names_a_file, origin_of, target_of
from knugi.tampering.floods import held_test

# A pattern's addresses are counted up to this number, and so many patterns are shown.
MOST_COUNTED = 1000
MOST_PATTERNS = 200


class Unread(NamedTuple):
    """A row of `Discovery.unread`."""

    reason: str
    pattern: str
    number: int
    example: str


class Intake:
    """`chosen` are to be read now, and `deferred` after the first of their pattern. `returning` were retired."""

    def __init__(self, scope: Scope, fetcher: PoliteFetcher, *, is_survey: bool = False) -> None:
        self._scope, self._product, self._fetcher = scope, scope.product, fetcher
        self._is_survey, self._now = is_survey, timezone.now()
        self._settled: set[str] = set()
        self._unread: dict[tuple[str, str], dict[str, None]] = {}
        self._silent_origins: set[str] = set()
        self._members: dict[tuple[str, bool], Members] = {}
        # How many new addresses of each pattern it has chosen.
        self._taken: Counter[str] = Counter()
        self.chosen: list[str] = []
        self.deferred: list[str] = []
        self.returning: list[int] = []

    def offer(self, urls: Mapping[str, str]) -> None:
        """Each comes with the reason for which its link counts for little, or with ""."""
        while urls:
            further: dict[str, str] = {}
            for some in batched(url for url in urls if url not in self._settled):
                pages = page_ids(self._product.pk, some)
                self._settled.update(pages)
                self._bring_back(list(pages.values()))
                new = [url for url in some if url not in pages]
                rows = {row.url: row for row in self._product.left_out.filter(url__in=new)}
                known, kinds = known_of(self._product.pk, new), kinds_of(self._product, new)
                for url in new:
                    if row := rows.get(url):
                        further |= dict.fromkeys(row.links, "")
                        self._reconsider(row, known.get(url, NOTHING_KNOWN))
                    else:
                        self._consider(url, kinds[url], urls[url], known.get(url, NOTHING_KNOWN))
            urls = further

    def _bring_back(self, ids: list[int]) -> None:
        """Retired pages that were sound when last seen, or that may have become so since."""
        rows = Page.objects.filter(pk__in=ids, retired=True).only("url", "verdict", "checked_at")
        retired = {page.url: page for page in rows}
        unsound = [url for url, page in retired.items() if page.verdict not in SOUND]
        known = known_of(self._product.pk, unsound)
        worth_a_trial = {
            url
            for url in not_left_out(self._product, unsound, self._now)
            if self._may_have_recovered(retired[url], known.get(url, NOTHING_KNOWN))
        }
        for url, page in retired.items():
            is_wanted = page.verdict in SOUND or url in worth_a_trial
            if is_wanted and self._scope.patterns.allows(url) and self._robots_allow(url):
                self.returning.append(page.pk)

    def _may_have_recovered(self, page: Page, known: Known) -> bool:
        """A link check shows the end of a failure or a redirect. Only a crawl shows a noindex or a soft 404."""
        if page.verdict in ("http_error", "unreachable", "redirect"):
            return _has_worked_since(known, page.checked_at) and not (known.answer and known.answer.redirects)
        is_recent = page.checked_at and self._now - page.checked_at < timedelta(hours=thresholds.LEFT_OUT_HOURS)
        return page.verdict in ("noindex", "wrong_page") and not is_recent

    def _reconsider(self, row: LeftOut, known: Known) -> None:
        self._settled.add(row.url)
        is_due = row.until <= self._now or (row.reason == Reason.FAILED and _has_worked_since(known, row.read_at))
        if is_due and not self._why_never(row.url, known):
            self.chosen.append(row.url)

    def _consider(self, url: str, kind: Kind, weakness: str, known: Known) -> None:
        if self._is_held(url):
            return
        if reason := self._why_never(url, known) or self._why_no_more(url, kind, weakness):
            self._count(reason, kind.pattern, url)
            return
        self._settled.add(url)
        members = self._members_like(url, kind)
        is_proven = (members.watched or members.has_led_on) and not is_dated(url)
        if is_proven or members.on_trial < max(thresholds.PROBES, members.watched):
            self._taken[kind.pattern] += 1
            self.chosen.append(url)
        else:
            self.deferred.append(url)

    def _why_never(self, url: str, known: Known) -> str:
        answer = known.answer
        if not self._scope.may_read(url):
            return Reason.PATTERNS
        if answer and answer.fault:
            return Reason.FAILED
        if names_a_file(url) or (answer and not (answer.html or answer.redirects)):
            return Reason.NOT_HTML
        return "" if self._robots_allow(url) else Reason.ROBOTS

    def _why_no_more(self, url: str, kind: Kind, weakness: str) -> str:
        if kind.trap == Reason.ACTION or weakness == Reason.ENDLESS:
            return kind.trap or weakness
        if trap := kind.trap or weakness:
            members = self._members_like(url, kind)
            if members.watched + members.on_trial + members.left_out >= thresholds.FEW:
                return trap
        if is_dated(url) and self._members_like(url, kind).alike >= thresholds.ALIKE_DATES:
            return Reason.CALENDAR
        if len(self.chosen) + len(self.deferred) >= self._room:
            return Reason.TOO_MANY
        members = self._members_like(url, kind)
        is_unpromising = members.left_out >= thresholds.PROBES and not (members.watched or members.has_led_on)
        return Reason.UNPROMISING if is_unpromising else ""

    def _robots_allow(self, url: str) -> bool:
        """While a host does not answer, the crawl is left to ask."""
        if (origin := origin_of(url)) not in self._silent_origins:
            with suppress(Refusal):
                return self._fetcher.allows(url)
            self._silent_origins.add(origin)
        return True

    @cached_property
    def _is_held(self) -> Callable[[str], bool]:
        return held_test(self._product)

    def _members_like(self, url: str, kind: Kind) -> Members:
        if not self._members:
            note_patterns(self._product, anew=self._is_survey)
        if (key := (kind.pattern, dated := is_dated(url))) not in self._members:
            self._members[key] = members_of(self._product, kind.pattern, count_all=dated)
        members = self._members[key]
        return members._replace(on_trial=members.on_trial + self._taken[kind.pattern])

    @cached_property
    def _room(self) -> int:
        """What was read only to be left out is bounded too."""
        discovered = self._product.pages.current().filter(discovered=True).count()
        return bound_of(self._scope) - max(discovered, self._product.left_out.count())

    def _count(self, reason: str, pattern: str, url: str) -> None:
        if len(self._unread) >= MOST_PATTERNS and (reason, pattern) not in self._unread:
            pattern = f"{origin_of(url)}/*"
        if len(urls := self._unread.setdefault((reason, pattern), {})) < MOST_COUNTED:
            urls[url] = None

    def unread(self) -> list[Unread]:
        """One link may count for little while another to the same address does not."""
        left = {key: [url for url in urls if url not in self._settled] for key, urls in self._unread.items()}
        return [Unread(*key, len(urls), min(urls, key=target_of)) for key, urls in left.items() if urls]


def bound_of(scope: Scope) -> int:
    """The most pages that may be discovered."""
    listed = scope.product.pages.current().filter(discovered=False).count()
    least = thresholds.BOUND_WITHOUT_LIST if scope.state.start or listed <= 1 else thresholds.LEAST_BOUND
    return max(least, listed * thresholds.TIMES_LISTED)


def _has_worked_since(known: Known, moment: datetime | None) -> bool:
    return bool(known.good_at and moment and known.good_at > moment and known.answer and not known.answer.fault)
