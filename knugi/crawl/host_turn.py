"""A host's turn: its waiting pages, one at a time, for a bounded while. It runs in a thread without a database."""

import logging
import threading
import time
from collections import deque

from django.utils import timezone

from knugi.crawl.page_fetcher import PageFetcher
from knugi.crawl.visits import Outage, Report, Retry, Visit, Waiting
from knugi.hosts.leases import back_off, is_paused_long, next_start, note_answer
from knugi.models import Facts, Host
from knugi.net.fetch import Fetch
from knugi.net.robots import Robots
from knugi.net.urls import origin_of
from knugi.tasks.heartbeat import MAX_CRASHES, Heartbeat

logger = logging.getLogger(__name__)

TURN_SECONDS = 2.0
# A host is leased this long before its next page may start. Longer waits hold neither the lease nor a thread.
LEAD_SECONDS = 0.15


class _Over(Exception):
    """The turn ends here. The page at hand stays in the queue, and `report` says what else follows."""

    def __init__(self, report: Report | None = None) -> None:
        self.report = report


class HostTurn:
    def __init__(self, host: Host, terms: PageFetcher, pages: list[Waiting], heartbeat: Heartbeat) -> None:
        self.host = host
        self.terms = terms
        self.pages = pages
        self.reports: deque[Report] = deque()
        self.stopping = threading.Event()
        self.ended = False
        self._heartbeat = heartbeat
        self._clock = heartbeat.clock

    def run(self, wake: threading.Event) -> None:
        give_back = time.monotonic() + TURN_SECONDS
        try:
            for page in self.pages:
                self.reports.append(self._attempt(page))
                start = next_start(self.host, self.terms.run.interval_seconds)
                if time.monotonic() > give_back or self._clock.until(start) > LEAD_SECONDS:
                    break
        except _Over as over:
            if over.report:
                self.reports.append(over.report)
        finally:
            self.ended = True
            wake.set()

    def _attempt(self, page: Waiting) -> Report:
        if page.crashes >= MAX_CRASHES:
            return Visit.crashed(page, f"{page.crashes} workers died while on this page")
        self._wait_for(max(next_start(self.host, self.terms.run.interval_seconds), page.not_before))
        try:
            return self._visit(page)
        except _Over:
            raise
        except Exception as error:  # whatever one page does, the run goes on
            logger.exception("Could not read %s", page.url)
            self.host.free_at = self._clock.now()
            return Visit.crashed(page, type(error).__name__)

    def _wait_for(self, moment: float) -> None:
        if self.stopping.wait(max(0.0, self._clock.until(moment))) or not self._heartbeat.is_certain:
            raise _Over

    def _visit(self, page: Waiting) -> Report:
        robots = self.terms.robots.known(origin_of(page.url)) or self._ask_for_robots(page)
        if isinstance(robots, Fetch):
            refused = Fetch(page.url, robots.outcome, cause=robots.cause, detail=robots.detail)
            return Visit(page, refused, timezone.now())
        self.host.crawl_delay = robots.crawl_delay
        barred = not robots.allows(page.url, "Googlebot")
        if not (self.terms.ignore_robots or robots.allows(page.url)):
            return Visit(page, Fetch(page.url, "robots_blocked"), timezone.now(), barred)

        self._wait_for(0)  # robots.txt may have taken long enough for a stop, or for the lease to lapse
        fetch = self.terms.get(page.url, is_retry=page.failures > 0)
        note_answer(self.host, fetch, self._clock.now())
        visit = Visit(page, fetch, timezone.now(), barred)
        if fetch.ok:
            visit.facts = self.terms.read(fetch)
            visit.facts_id = Facts.id_of(visit.facts)
        fetch.body = b""
        return self._retry(page, fetch) or visit

    def _retry(self, page: Waiting, fetch: Fetch) -> Retry | None:
        """None when this answer is the page's result. Ends the turn when it is the host that is at fault."""
        caused_last_pause = self.host.paused_by == page.page_id
        if caused_last_pause:
            self.host.paused_by = None
        if is_paused_long(self.host, self._clock.now()):
            # The page stays due. If it does the same next time, it is recorded, or it would bar the others for good.
            if caused_last_pause:
                return None
            self.host.paused_by = page.page_id
            raise _Over
        if not fetch.stale and (fetch.final_status == 503 or (fetch.cause and fetch.final_status is None)):
            self._wait_for(self.host.paused_until)
            self._ask_for_robots(page)
        if fetch.stale or (fetch.transient and page.failures < self.terms.run.retries):
            return Retry(page, self._clock.now() + back_off(page.failures))
        return None

    def _ask_for_robots(self, page: Waiting) -> Robots | Fetch:
        """The rules, or the fetch that the address guard refused. Ends the turn when the host does not answer."""
        robots, fetch = self.terms.robots.read(origin_of(page.url))
        if fetch.outcome == "address_blocked" and not robots:
            return fetch
        now = self._clock.now()
        note_answer(self.host, fetch, now)
        if robots:
            return robots
        if fetch.transient and page.failures < self.terms.run.retries and not is_paused_long(self.host, now):
            self.host.paused_until = max(self.host.paused_until, now + back_off(page.failures))
            raise _Over(Retry(page, 0))
        raise _Over(Outage(page, fetch))
