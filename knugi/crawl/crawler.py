"""Working the queue. One thread talks to the database, in batches; each leased host gets a thread that fetches."""

import resource
import threading

from django.db.models import Exists, OuterRef, QuerySet

from knugi.apart import Apart
from knugi.crawl.claiming import Claim, free_hosts
from knugi.crawl.recording import record
from knugi.crawl.terms import Terms
from knugi.crawl.turn import LEAD_SECONDS, Turn
from knugi.hosts.client import make_client
from knugi.hosts.leases import release
from knugi.models import Host, QueuedPage, Run
from knugi.tasks.presence import Presence

_LONGEST_READ_SECONDS = 30


class Crawler:
    def __init__(self, presence: Presence, threads: int, wake: threading.Event, *, own_only: bool) -> None:
        _allow_open_files(2 * threads + 512)
        self.turns: list[Turn] = []
        self._presence = presence
        self._threads = threads
        self._wake = wake
        self._client = make_client()
        self._reader = Apart(_LONGEST_READ_SECONDS)
        self._needs_quiet = False
        self._own_only = own_only

    def step(self, *, claim: bool) -> None:
        """Record what has come in, let ended turns go and start new ones."""
        ended = [turn for turn in self.turns if turn.ended]  # before draining, so that no report is left behind
        reports = {turn: [turn.reports.popleft() for _ in range(len(turn.reports))] for turn in self.turns}
        busy = len(self.turns) - len(ended)
        room = 0 if not claim or (self._needs_quiet and busy) else self._threads - busy
        if not (ended or any(reports.values()) or (room and self.seconds_to_next() <= 0)):
            return

        with self._presence.fenced():
            gone = record([report for batch in reports.values() for report in batch])
            release([turn.host for turn in ended])
            taken = Claim(self._presence, self._terms_of, idle=not busy)
            taken.take(self._hosts(), room)

        for turn, batch in reports.items():
            if any(report.page.id in gone for report in batch):  # cancelled or deleted
                turn.stopping.set()
        if room:
            self._needs_quiet = taken.needs_quiet
        self.turns = [turn for turn in self.turns if turn not in ended] + taken.turns
        for turn in taken.turns:
            threading.Thread(target=turn.run, args=[self._wake], daemon=True).start()

    def seconds_to_next(self) -> float:
        """Until a host can be leased."""
        due_at = self._hosts().values_list("due_at", flat=True).first()
        return float("inf") if due_at is None else due_at - self._presence.clock.now() - LEAD_SECONDS

    def _hosts(self) -> QuerySet[Host]:
        hosts = free_hosts(self._presence.clock.now())
        if not self._own_only:
            return hosts
        return hosts.filter(Exists(QueuedPage.objects.filter(host=OuterRef("pk"), run__worker=self._presence.id)))

    def _terms_of(self, run_id: int) -> Terms:
        return Terms(Run.objects.select_related("product").get(pk=run_id), self._client, self._reader)

    def stop(self) -> None:
        """End every turn after the page in flight."""
        for turn in self.turns:
            turn.stopping.set()

    def close(self) -> None:
        self.stop()
        self._client.close()
        self._reader.close()


def _allow_open_files(count: int) -> None:
    """macOS starts a process with 256. Running out of sockets would make healthy hosts look down."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
