"""Asking for the addresses of a map, each once, and one hop at a time so that every host's own pace is kept."""

from collections.abc import Callable

from django.utils import timezone

from knugi.audit import Observation, Problem
from knugi.audit.answer import verdict_of
from knugi.audit.codes import cause_words, title, verdict_words
from knugi.audit.codes.redirects import UNCHECKED, UNREACHABLE
from knugi.audit.records import Past, Site
from knugi.audit.wrong_page import wrong_page
from knugi.hosts.pacing import Pace
from knugi.hosts.polite import PoliteFetcher, is_in_trouble, unfetched
from knugi.hosts.reading import TooComplex, reading_of
from knugi.messages import Message, Refusal
from knugi.net.fetch import Fetch
from knugi.net.robots import GOOGLEBOT, Robots
from knugi.net.urls import origin_of, readable
from knugi.redirects.judging import Answer


class Answers:
    """One check's requests. A host that is down, or asks for a long pause, is left alone from then on.

    The problem of such a host has its origin as the key. When an address fails, `others_than` names more of its origin
    that ought to answer.
    """

    def __init__(self, fetcher: PoliteFetcher, pace: Pace, others_than: Callable[[str], list[str]]) -> None:
        self.answering: set[str] = set()  # origins
        self._others_than = others_than
        self._fetcher = fetcher
        self._pace = pace
        self._known: dict[str, Answer] = {}
        self._asked_again: set[str] = set()
        self._left_alone: dict[str, Answer] = {}

    def ask(self, url: str) -> Answer:
        if url not in self._known:
            self._known[url] = self._left_alone.get(origin_of(url)) or self._answer(url)
        return self._known[url]

    def ask_again(self, url: str) -> Answer:
        """For a second look, which rows that share the address share too."""
        if url not in self._asked_again:
            self._asked_again.add(url)
            self._known.pop(url, None)
        return self.ask(url)

    def _answer(self, url: str) -> Answer:
        try:
            robots = self._fetcher.retried(lambda: self._fetcher.try_robots(url))
            if isinstance(robots, Robots):
                fetch = self._fetcher.retried(lambda: self._get(url))
                if is_in_trouble(fetch):
                    robots = self._ask_host(fetch)
                else:
                    self.answering.add(origin_of(url))
        except Refusal as pause:
            return self._leave_alone(url, UNCHECKED, pause.message)
        if isinstance(robots, Robots):
            return self._read(fetch, barred=not robots.allows(url, GOOGLEBOT))
        is_kept_out = robots.is_inconclusive or robots.cause == "address_blocked"
        return self._leave_alone(url, UNCHECKED if is_kept_out else UNREACHABLE, unfetched(robots).message)

    def _ask_host(self, failed: Fetch) -> Robots | Fetch:
        """The host's rules if only that address fails, or else a fetch that shows the whole host to fail."""
        robots = self._fetcher.try_robots(failed.url, afresh=True)
        if isinstance(robots, Fetch):
            return robots
        # A cache in front of a dead server may still have robots.txt.
        others = self._others_than(failed.url)
        if others and all(is_in_trouble(self._get(other)) for other in others):
            return failed
        self.answering.add(origin_of(failed.url))
        return robots

    def _leave_alone(self, url: str, code: str, reason: Message) -> Answer:
        origin = origin_of(url)
        self.answering.discard(origin)
        problem = Problem(code, readable(origin), {"reason": reason.dump()})
        return self._left_alone.setdefault(origin, Answer(unseen=problem))

    def _get(self, url: str) -> Fetch:
        if self._fetcher.allows(url):
            self._pace.let_crawl_go_first(url)
        return self._fetcher.get_page(url, follow=False)

    def _read(self, fetch: Fetch, barred: bool) -> Answer:
        if fetch.redirects:
            return Answer(*fetch.redirects[0], bars_googlebot=barred)
        if fetch.is_inconclusive or fetch.outcome in ("robots_blocked", "address_blocked"):
            return _not_seen(unfetched(fetch).message, barred)
        try:
            return Answer(fetch.status, obstacle=_obstacle(fetch, barred), bars_googlebot=barred)
        except TooComplex as refusal:
            return _not_seen(refusal.message, barred)


def _obstacle(fetch: Fetch, barred: bool) -> Message | None:
    """Why the address cannot be indexed, if it cannot."""
    if fetch.cause:
        return cause_words(fetch.cause, fetch.detail)
    if not fetch.ok or fetch.status == 204:
        return Message("The server answered %(status)s.", status=fetch.status)
    seen, reading = Observation(**vars(fetch), checked_at=timezone.now(), googlebot_blocked=barred), reading_of(fetch)
    seen.facts, seen.text, seen.wording = reading.facts, reading.text, reading.wording
    if problem := wrong_page(seen, reading.facts, Past(), Site()):
        return title(problem.code, problem.key)
    return None if (verdict := verdict_of(seen)) == "indexable" else verdict_words(verdict)


def _not_seen(reason: Message, barred: bool) -> Answer:
    unseen = Problem(UNCHECKED, "", {"reason": reason.dump()})
    return Answer(obstacle=verdict_words("blocked") if barred else None, bars_googlebot=barred, unseen=unseen)
