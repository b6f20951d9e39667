"""Choosing the hosts whose time has come, and the pages for their turns."""

from collections.abc import Callable
from functools import cache

from django.db import connection
from django.db.models import Min, QuerySet
from django.utils import timezone

from knugi.crawl.check_turn import CheckTurn, waiting_checks
from knugi.crawl.host_turn import LEAD_SECONDS, HostTurn
from knugi.crawl.page_fetcher import PageFetcher
from knugi.crawl.queue import postpone
from knugi.crawl.visits import Waiting
from knugi.hosts.leases import is_paused_long, lease, save_hosts
from knugi.messages import Message
from knugi.models import Host, Task
from knugi.models.links import QueuedCheck
from knugi.tasks.faults import cancelling_on_fault
from knugi.tasks.heartbeat import MAX_CRASHES, Heartbeat

PAGES_PER_TURN = 100
_LOOK_AGAIN_SECONDS = 10.0

_FRONT = """
    SELECT q.id, q.run_id, q.page_id, p.url, q.failures, q.crashes, q.not_before
    FROM crawl_queue q JOIN pages p ON p.id = q.page_id
    WHERE q.host_id = %s AND q.not_before <= %s ORDER BY q.rank, q.id LIMIT %s
"""


def free_hosts(now: float) -> QuerySet[Host]:
    """Those with waiting pages and no lease, the earliest first."""
    return Host.objects.filter(due_at__isnull=False, worker=None, wanted_until__lt=now).order_by("due_at")


class Claim:
    """One round of leasing, inside `Heartbeat.fenced()`.

    A page that was in hand when a worker died gets turns of its own, and its last try has the whole worker to
    itself. So the page that kills workers is given up, and none of its neighbours.
    """

    def __init__(self, heartbeat: Heartbeat, fetcher_of: Callable[[int], PageFetcher], *, idle: bool) -> None:
        self.turns: list[HostTurn] = []
        self.needs_quiet = False
        self._heartbeat = heartbeat
        self._idle = idle
        self._now = heartbeat.clock.now()
        self._fetcher_of = cache(fetcher_of)

    def take(self, free: QuerySet[Host], room: int) -> None:
        due = free.filter(due_at__lte=self._now + LEAD_SECONDS)
        while (left := room - len(self.turns)) and not self.needs_quiet and (hosts := list(due[:left])):
            for host in hosts:
                if not self.needs_quiet:
                    self._consider(host)
            save_hosts(hosts)
            if len(hosts) < left:
                break
        if unstarted := {turn.fetcher.run.pk for turn in self.turns if turn.fetcher.run.state == Task.State.QUEUED}:
            Task.objects.filter(pk__in=unstarted).update(state=Task.State.RUNNING, started_at=timezone.now())

    def _consider(self, host: Host) -> None:
        """Lease the host, or else set when to look at it again."""
        if is_paused_long(host, self._now):
            minutes = round((host.paused_until - self._now) / 60)
            reason = Message("%(host)s asked for a pause of %(minutes)s minutes.", host=host.name, minutes=minutes)
            postpone(host.queue.all(), reason)
            host.queued_checks.all().delete()
        pages, checks = self._front(host, 1), waiting_checks(host, self._now + LEAD_SECONDS)
        if not (pages or checks):
            firsts = (rows.aggregate(first=Min("not_before"))["first"] for rows in (host.queue, host.queued_checks))
            host.due_at = min((first for first in firsts if first is not None), default=None)
            return
        # Link checks are few, and their run waits for them. They go first, but not before what someone has asked for.
        if pages and checks and self._is_scheduled(checks[0].run_id) and not self._is_scheduled(pages[0].run_id):
            checks = []
        run_id = checks[0].run_id if checks else pages[0].run_id
        with cancelling_on_fault(run_id):
            self._offer_turn(host, self._fetcher_of(run_id), pages, checks)

    def _offer_turn(self, host: Host, fetcher: PageFetcher, pages: list[Waiting], checks: list[QueuedCheck]) -> None:
        start = fetcher.client.next_start(host)
        if start > self._now + LEAD_SECONDS:
            # During a long wait, a retry of a run with a shorter interval may come to the front.
            host.due_at = min(start, self._now + _LOOK_AGAIN_SECONDS)
            return
        if checks:
            self.turns.append(CheckTurn(host, fetcher, checks, self._heartbeat))
            lease(host, self._heartbeat.id)
            return
        first = pages[0]
        if first.crashes == MAX_CRASHES - 1:
            self.needs_quiet = True
            if self.turns or not self._idle:
                return
        if not (first.crashes or fetcher.run.interval_seconds or host.crawl_delay or fetcher.run.most_requests):
            pages = [p for p in self._front(host, PAGES_PER_TURN) if p.run_id == first.run_id and not p.crashes]
        fetcher.renderer.prepare([page.url for page in pages])
        lease(host, self._heartbeat.id, (page.id for page in pages))
        self.turns.append(HostTurn(host, fetcher, pages, self._heartbeat))

    def _is_scheduled(self, run_id: int) -> bool:
        return Task.objects.filter(pk=run_id, trigger__in=(Task.Trigger.CRON, Task.Trigger.JOB)).exists()

    def _front(self, host: Host, count: int) -> list[Waiting]:
        with connection.cursor() as cursor:
            cursor.execute(_FRONT, [host.pk, self._now + LEAD_SECONDS, count])
            return [Waiting(*row) for row in cursor.fetchall()]
