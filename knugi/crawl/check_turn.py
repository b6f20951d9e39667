"""A host's turn that checks links' targets instead of crawling pages. Its answers are stored when it has ended."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection
from django.db.models import F

from knugi.audit import thresholds
from knugi.audit.targets import TargetAnswer, judge_target
from knugi.crawl.host_turn import LEAD_SECONDS, TURN_SECONDS, HostTurn, TurnOver
from knugi.crawl.page_fetcher import PageFetcher
from knugi.extract.link_list import Link
from knugi.findings.confirm import SecondLook
from knugi.links.checking import answer_of, has_pages_on, problems_of, save_answer
from knugi.links.search import SEARCH, save_searched
from knugi.links.second_reading import READING, links_of, save_reading
from knugi.models import Host
from knugi.models.links import LinkTarget, QueuedCheck, RunChecks
from knugi.net.fetch import Fetch
from knugi.net.urls import origin_of
from knugi.tasks.heartbeat import Heartbeat

logger = logging.getLogger(__name__)

_CHECKS_PER_TURN = 50
# These checks read a page's links.
_OF_PAGES = (READING, SEARCH)


class _Checked(NamedTuple):
    check: QueuedCheck
    answer: TargetAnswer | None
    # The failure is of a kind that may pass.
    is_transient: bool = False
    # The origin is down or has asked for a pause, so this is the answer for its other targets too.
    for_origin: bool = False
    # Of a page that was read, or has answered that it is none.
    links: Sequence[Link] | None = None


def waiting_checks(host: Host, before: float) -> list[QueuedCheck]:
    """The next ones of one run. Most claims find none, and the ORM takes longer to ask than the database to answer."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM link_queue WHERE host_id = %s LIMIT 1", [host.pk])
        if not cursor.fetchone():
            return []
    ready = host.queued_checks.filter(not_before__lte=before).select_related("target").order_by("id")
    checks = list(ready[:_CHECKS_PER_TURN])
    return [check for check in checks if check.run_id == checks[0].run_id]


class CheckTurn(HostTurn):
    def __init__(self, host: Host, fetcher: PageFetcher, checks: list[QueuedCheck], heartbeat: Heartbeat) -> None:
        super().__init__(host, fetcher, [], heartbeat)
        self._checks = checks
        self._own = has_pages_on(fetcher.run.product, host.name)
        self._checked: list[_Checked] = []

    def run(self, wake: threading.Event) -> None:
        give_back = time.monotonic() + TURN_SECONDS
        try:
            for check in self._checks:
                wait = self._clock.until(max(self.fetcher.client.next_start(self.host), check.not_before))
                if self._checked and (wait > LEAD_SECONDS or time.monotonic() > give_back):
                    break
                if self.stopping.wait(max(0.0, wait)) or not self._heartbeat.is_certain:
                    break
                try:
                    self._checked.append(self._check(check))
                except TurnOver:  # the check stays in the queue
                    break
                except Exception:  # whatever one target does, the run goes on
                    logger.exception("Could not check %s", check.target.url)
                    self._checked.append(_Checked(check, None))
                if self._checked[-1].for_origin:
                    break
        finally:
            self.ended = True
            wake.set()

    def _check(self, check: QueuedCheck) -> _Checked:
        client, url = self.fetcher.client, check.target.url
        robots = client.known_robots(url) or client.read_robots(self.host, url)
        if isinstance(robots, Fetch):
            self._wait_out_outage(check, robots)
            # An outage of the product's own host has a finding of its own.
            answer = judge_target(check.kind, robots, own=False) if robots.cause and not self._own else None
            return _Checked(check, answer, is_transient=robots.transient and bool(answer), for_origin=True)
        self.host.crawl_delay = robots.crawl_delay
        fetch = Fetch(url, "robots_blocked")
        if client.ignores_robots or robots.allows(url):
            fetch = (client.get_page if check.kind in _OF_PAGES else client.get_target)(self.host, url)
            self._wait_out_outage(check, fetch)
            if fetch.in_outage and self._own:
                return _Checked(check, None, for_origin=True)
            fetch.in_outage = False  # another site's outage does break what points at it
        if check.kind in _OF_PAGES:
            links = None if fetch.transient or fetch.challenge else links_of(fetch)
            return _Checked(check, None, fetch.transient, for_origin=fetch.final_status == 429, links=links)
        answer = answer_of(check.kind, fetch, robots, own=self._own)
        is_transient = bool(answer and answer.fault) and fetch.transient
        return _Checked(check, answer, is_transient, for_origin=not answer and fetch.final_status == 429)

    def _wait_out_outage(self, check: QueuedCheck, fetch: Fetch) -> None:
        """Not of another site that was never seen to work, since links to sites that are long gone are common."""
        has_worked = self._own or (check.target.good_at and not check.target.failing_since)
        if has_worked and self.fetcher.client.is_passing_outage(self.host, fetch, self._wait_for):
            raise TurnOver

    def record(self) -> None:
        """Call this inside `Heartbeat.fenced()`."""
        run = self.fetcher.run
        second_look = SecondLook(run.product, run.retries, run.created_at)
        for check, answer, is_transient, for_origin, links in self._checked:
            waiting = QueuedCheck.objects.filter(pk=check.pk)
            is_new = not (check.failures or check.target.failing_since)
            if is_new and ((is_transient and run.retries) or second_look.is_due(problems_of(check.kind, answer))):
                waiting.update(failures=1, not_before=self._clock.now() + thresholds.SECOND_LOOK_SECONDS)
                continue
            others = run.queued_checks.filter(target__url__startswith=f"{origin_of(check.target.url)}/")
            answered = others if for_origin and answer else waiting
            if check.kind == READING:
                save_reading(run.product, check.target.url, links or ())
                waiting.delete()
            elif check.kind == SEARCH:
                if waiting.delete()[0]:
                    save_searched(run, check.target.url, links)
            else:
                save_answer(LinkTarget.objects.filter(pk__in=answered.values("target")), answer, run.created_at)
                RunChecks.objects.filter(run=run).update(done=F("done") + answered.delete()[0])
            if for_origin:
                others.delete()
