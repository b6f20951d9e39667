"""A host's turn: its waiting pages, one at a time, for a bounded while. It runs in a thread without a database."""

import logging
import threading
import time
from collections import deque

from knugi.audit import thresholds
from knugi.crawl.page_fetcher import PageFetcher, observation_of
from knugi.crawl.visits import Outage, OutOfRequests, Report, Retry, Visit, Waiting
from knugi.hosts.leases import back_off, is_paused_long
from knugi.hosts.outages import is_maintenance, pause_for
from knugi.models import Host
from knugi.net.budget import OverBudget
from knugi.net.fetch import Fetch
from knugi.net.robots import Robots
from knugi.tasks.heartbeat import MAX_CRASHES, Heartbeat

logger = logging.getLogger(__name__)

TURN_SECONDS = 5.0
# A host is leased this long before its next page may start. Longer waits hold neither the lease nor a thread.
LEAD_SECONDS = 0.15


class TurnOver(Exception):
    """The turn ends here. The page at hand stays in the queue, and `report` says what else follows."""

    def __init__(self, report: Report | None = None) -> None:
        self.report = report


class HostTurn:
    def __init__(self, host: Host, fetcher: PageFetcher, pages: list[Waiting], heartbeat: Heartbeat) -> None:
        self.host = host
        self.fetcher = fetcher
        self.pages = pages
        self.reports: deque[Report] = deque()
        self.stopping = threading.Event()
        self.ended = False
        # It fetches no further page while more HTML than this waits to be recorded.
        self.most_held_bytes = 0
        self._heartbeat = heartbeat
        self._clock = heartbeat.clock

    def run(self, wake: threading.Event) -> None:
        give_back = time.monotonic() + TURN_SECONDS
        try:
            for page in self.pages:
                if self.is_full:
                    wake.set()
                while self.is_full and not self.stopping.wait(0.02):
                    pass
                self.reports.append(self._attempt(page))
                if time.monotonic() > give_back or self.seconds_to_next_page() > LEAD_SECONDS:
                    break
        except TurnOver as over:
            if over.report:
                self.reports.append(over.report)
        finally:
            self.ended = True
            wake.set()

    @property
    def is_full(self) -> bool:
        held = sum(len(report.seen.html) for report in tuple(self.reports) if isinstance(report, Visit))
        return held > self.most_held_bytes

    def seconds_to_next_page(self) -> float:
        return self._clock.until(self.fetcher.client.next_start(self.host))

    def look_again(self, page: Waiting) -> Retry:
        """Give the host a moment to recover, so that a glitch does not spoil the next pages too."""
        moment = self._clock.now() + thresholds.SECOND_LOOK_SECONDS
        self.host.paused_until = max(self.host.paused_until, moment)
        return Retry(page, moment)

    def _attempt(self, page: Waiting) -> Report:
        if page.crashes >= MAX_CRASHES:
            return Visit.crashed(page, f"{page.crashes} workers died while on this page")
        self._wait_for(max(self.fetcher.client.next_start(self.host), page.not_before))
        try:
            return self._visit(page)
        except TurnOver:
            raise
        except OverBudget:
            self.host.free_at = self._clock.now()
            raise TurnOver(OutOfRequests(page)) from None
        except Exception as error:  # whatever one page does, the run goes on
            logger.exception("Could not read %s", page.url)
            self.host.free_at = self._clock.now()
            return Visit.crashed(page, type(error).__name__)

    def _wait_for(self, moment: float) -> None:
        if (seconds := self._clock.until(moment)) > 0:
            self.stopping.wait(seconds)
        if self.stopping.is_set() or not self._heartbeat.is_certain:
            raise TurnOver

    def _visit(self, page: Waiting) -> Report:
        robots = self.fetcher.client.known_robots(page.url) or self._ask_for_robots(page)
        if isinstance(robots, Fetch):
            return Visit(
                page, observation_of(Fetch(page.url, robots.outcome, cause=robots.cause, detail=robots.detail))
            )
        self.host.crawl_delay = robots.crawl_delay
        self._wait_for(0)  # robots.txt may have taken long enough for a stop, or for the lease to lapse
        seen = self.fetcher.observe(self.host, page.url, robots, is_retry=page.failures > 0)
        return self._retry(page, seen) or Visit(page, seen)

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
            raise TurnOver
        has_retry = fetch.stale or (fetch.transient and page.failures < self.fetcher.run.retries)
        if not fetch.stale and fetch.may_be_outage:
            self._wait_for(self.host.paused_until)
            robots, client = self._ask_for_robots(page), self.fetcher.client
            if (
                not has_retry
                and isinstance(robots, Robots)
                and client.fails_with_front_page(self.host, fetch, robots, self._wait_for)
            ):
                raise TurnOver
        return Retry(page, self._clock.now() + back_off(page.failures)) if has_retry else None

    def _ask_for_robots(self, page: Waiting) -> Robots | Fetch:
        """The rules, or the fetch that the address guard refused. Ends the turn when the host does not answer."""
        answer = self.fetcher.client.read_robots(self.host, page.url)
        if isinstance(answer, Robots) or answer.outcome == "address_blocked":
            return answer
        now = self._clock.now()
        is_paused = is_paused_long(self.host, now)
        # The pass tells of a long maintenance, once it has lasted.
        if is_maintenance(answer) if is_paused else pause_for(self.host, answer):
            raise TurnOver
        if answer.transient and page.failures < self.fetcher.run.retries and not is_paused:
            self.host.paused_until = max(self.host.paused_until, now + back_off(page.failures))
            raise TurnOver(Retry(page, 0))
        raise TurnOver(Outage(page, answer))
