"""Working the queue. One thread talks to the database, in batches; each leased host has a thread that fetches."""

import logging
import resource
import threading
import time
from queue import SimpleQueue

from cachetools import TTLCache
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from knugi.child_process import LONGEST_READ_SECONDS, ChildPool
from knugi.crawl.budgets import RunBudgets
from knugi.crawl.check_turn import CheckTurn
from knugi.crawl.claiming import Claim, free_hosts
from knugi.crawl.host_turn import LEAD_SECONDS, HostTurn
from knugi.crawl.page_fetcher import PageFetcher
from knugi.crawl.page_state import Judgement, judge, needs_second_look
from knugi.crawl.results import record
from knugi.crawl.visits import Report, Visit
from knugi.hosts.client import make_client
from knugi.hosts.leases import release
from knugi.models import Host, QueuedPage, Run
from knugi.models.links import QueuedCheck
from knugi.tasks.faults import cancelling_on_fault, stops_all_work
from knugi.tasks.heartbeat import Heartbeat

logger = logging.getLogger(__name__)

# The bounds of one round, between two of which the worker renews its leases.
_JUDGING_SECONDS = 0.5
_MOST_REPORTS = 500
# Recording takes some thirty queries for any number of pages, so reports may gather for this long.
_GATHERING_SECONDS = 0.25
# Of the HTML that waits to be recorded. Each turn has an equal share. With less, a quick crawl needs more rounds.
_MOST_HELD_BYTES = 48_000_000

# A run's settings take several queries to load, so a change of them may take this long to apply.
_SETTINGS_SECONDS = 3

_Judged = tuple[list[tuple[HostTurn, Report]], list[Judgement]]


class Crawler:
    def __init__(self, heartbeat: Heartbeat, threads: int, wake: threading.Event, *, own_only: bool) -> None:
        _allow_open_files(2 * threads + 512)
        self.turns: list[HostTurn] = []
        self._heartbeat = heartbeat
        self._threads = threads
        self._wake = wake
        self._client = make_client()
        self._reader = ChildPool(LONGEST_READ_SECONDS)
        self._budgets = RunBudgets()
        self._fetchers: TTLCache[int, PageFetcher] = TTLCache(threads, _SETTINGS_SECONDS)
        self._needs_quiet = False
        self._own_only = own_only
        self._judged_at = 0.0
        self._unstarted: SimpleQueue[HostTurn | None] = SimpleQueue()
        self._threads_started = 0

    def step(self, *, claim: bool) -> None:
        """Record what has come in, let ended turns go and start new ones."""
        reports, judgements = ([], []) if self._may_gather() else self._judge()
        ended = [turn for turn in self.turns if turn.ended and not turn.reports]
        busy = len(self.turns) - len(ended)
        room = 0 if not claim or (self._needs_quiet and busy) else self._threads - busy
        if not (ended or reports or (room and self.seconds_to_next() <= 0)):
            return

        with self._heartbeat.fenced():
            gone = record([report for _, report in reports], judgements)
            self._budgets.save()
            for turn in ended:
                if isinstance(turn, CheckTurn):
                    with cancelling_on_fault(turn.fetcher.run.pk), transaction.atomic():
                        turn.record()
            release([turn.host for turn in ended])
            taken = Claim(self._heartbeat, self._fetcher_of, idle=not busy)
            taken.take(self._hosts(), room)

        for turn, report in reports:
            if report.page.id in gone:  # cancelled or deleted
                turn.stopping.set()
        if room:
            self._needs_quiet = taken.needs_quiet
        self.turns = [turn for turn in self.turns if turn not in ended] + taken.turns
        for turn in self.turns:
            turn.most_held_bytes = _MOST_HELD_BYTES // len(self.turns)
        for turn in taken.turns:
            self._unstarted.put(turn)
        while self._threads_started < busy + len(taken.turns):
            threading.Thread(target=self._run_turns, daemon=True).start()
            self._threads_started += 1

    def _run_turns(self) -> None:
        """Starting a thread for each turn would hold up the recording. An executor's would hold up the exit."""
        while turn := self._unstarted.get():
            try:
                turn.run(self._wake)
            except Exception:
                logger.exception("The turn of %s failed", turn.host.name)

    def _may_gather(self) -> bool:
        """Whether more reports are on their way, and no host's next turn waits for those that have come in."""
        if time.monotonic() > self._judged_at + _GATHERING_SECONDS or len(self.turns) >= self._threads:
            return False
        running = [turn for turn in self.turns if not turn.ended]
        waits = (turn.seconds_to_next_page() - LEAD_SECONDS for turn in self.turns if turn.ended and turn.reports)
        # The next round may be as far off again.
        can_wait = all(seconds > 2 * _GATHERING_SECONDS for seconds in waits)
        return can_wait and sum(turn.is_full for turn in running) < len(running) / 2

    def _judge(self) -> _Judged:
        """After a fault each turn is judged by itself, which shows whose run is the cause."""
        self._judged_at = time.monotonic()
        try:
            return _judge_reports(self.turns)
        except Exception as error:
            if stops_all_work(error):
                raise
        taken, judgements = [], []
        for turn in self.turns:
            with cancelling_on_fault(turn.fetcher.run.pk):
                own_reports, own_judgements = _judge_reports([turn])
                taken += own_reports
                judgements += own_judgements
                continue
            turn.stopping.set()
            turn.reports.clear()
        return taken, judgements

    def seconds_to_next(self) -> float:
        """Until a host can be leased."""
        due_at = self._hosts().values_list("due_at", flat=True).first()
        return float("inf") if due_at is None else due_at - self._heartbeat.clock.now() - LEAD_SECONDS

    def _hosts(self) -> QuerySet[Host]:
        hosts = free_hosts(self._heartbeat.clock.now())
        if not self._own_only:
            return hosts
        mine = Q(host=OuterRef("pk"), run__worker=self._heartbeat.id)
        return hosts.filter(Exists(QueuedPage.objects.filter(mine)) | Exists(QueuedCheck.objects.filter(mine)))

    def _fetcher_of(self, run_id: int) -> PageFetcher:
        if fetcher := self._fetchers.get(run_id):
            return fetcher
        run = Run.objects.select_related("product").get(pk=run_id)
        fetcher = PageFetcher(run, self._client.within(self._budgets.of(run)), self._reader, self._heartbeat.clock)
        # A run that has not started is about to, and a limit on requests may be raised at any moment.
        if run.state == Run.State.RUNNING and run.most_requests is None:
            self._fetchers[run_id] = fetcher
        return fetcher

    def stop(self) -> None:
        """End every turn after the page in flight."""
        for turn in self.turns:
            turn.stopping.set()

    def close(self) -> None:
        self.stop()
        for _ in range(self._threads_started):
            self._unstarted.put(None)
        self._client.close()
        self._reader.close()


def _judge_reports(turns: list[HostTurn]) -> _Judged:
    """Take the reports that have come in, as many as can be judged in a short while. The others wait."""
    waiting = [(turn, report) for turn in turns for report in tuple(turn.reports)][:_MOST_REPORTS]
    judged = judge([report for _, report in waiting if isinstance(report, Visit)])
    taken, judgements, deadline = [], [], time.monotonic() + _JUDGING_SECONDS
    for turn, report in waiting:
        if isinstance(report, Visit) and (judgement := next(judged)):
            judgement.page.product = turn.fetcher.run.product  # so that nothing queries for it
            if needs_second_look(judgement, turn.fetcher.run):
                report = turn.look_again(report.page)
            else:
                judgements.append(judgement)
        taken.append((turn, report))
        if time.monotonic() > deadline:
            break
    for turn, _ in taken:
        turn.reports.popleft()
    return taken, judgements


def _allow_open_files(count: int) -> None:
    """macOS starts a process with 256. Running out of sockets would make healthy hosts look down."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
