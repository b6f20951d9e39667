"""Spending one pass's cap on the products that are due."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Count, Q
from django.utils import timezone

from knugi.crawl.due import Candidate, due_pages, in_order, still_due
from knugi.crawl.queue import enqueue
from knugi.crawl.runs import new_run
from knugi.db.bulk import batched
from knugi.db.clock import Clock
from knugi.hosts.leases import is_paused_long
from knugi.messages import Message
from knugi.models import AppSettings, Host, Page, Pass, QueuedPage, Result, Run, Schedule, Task
from knugi.net.urls import origin_of
from knugi.tasks.faults import contained
from knugi.tasks.heartbeat import Heartbeat
from knugi.timing.shares import HOUR, hourly_allowance, priority_on_day, share_out

# A pass takes over a product's runs that are older than this, so that the passes which began them can end.
_LAGGING = timedelta(hours=2)
# Pages that are queued in one transaction.
_BATCH = 5000


class Planner:
    """One pass's account of the cap."""

    def __init__(self, settings: AppSettings) -> None:
        self.settings = settings
        self._runs: dict[int, int] = {}  # by product
        self._taken: defaultdict[int, Counter[int]] = defaultdict(Counter)  # by product, then host
        self._down_origins: set[str] = set()
        self._refunded = 0
        self._delays: dict[int, float] = {}
        self._paused: set[int] = set()
        self._faulty: set[int] = set()  # products

    def shares(
        self, now: datetime, guard: Callable[[Schedule], AbstractContextManager[object]] = nullcontext
    ) -> dict[Schedule, int]:
        """What each product would get of the cap that is left. It only reads, each product inside `guard`."""
        moment = Clock().now()
        hosts = list(Host.objects.filter(Q(crawl_delay__gt=0) | Q(paused_until__gt=moment)))
        self._delays = {host.pk: host.crawl_delay for host in hosts}
        self._paused = {host.pk for host in hosts if is_paused_long(host, moment)}
        cancelled = Task.objects.filter(pk__in=self._runs.values(), state=Task.State.CANCELLED)
        stopped = {*cancelled.values_list("product", flat=True), *self._faulty}
        due = {}
        for schedule in Schedule.of_all_products():
            with guard(schedule):
                if schedule.product_id not in stopped and not schedule.why_not_due(now):
                    due[schedule.product_id] = schedule

        def demand(product: int, limit: int | None) -> int:
            with guard(due[product]):
                return sum(1 for _ in self._pages(due[product], now, limit, self._taken[product].copy()))
            return 0

        spent = sum(taken.total() for taken in self._taken.values()) - self._refunded
        shares = share_out(
            self.settings.cap and self.settings.cap - spent,
            {pk: priority_on_day(s.priority, is_run_day=not s.is_first_crawl_day(now)) for pk, s in due.items()},
            demand,
            fair=self.settings.share_order == AppSettings.Order.FAIR,
            turn=int(now.timestamp() // HOUR),
        )
        return {due[product]: share for product, share in shares.items()}

    def spend(self, cron_pass: Pass, heartbeat: Heartbeat) -> None:
        """Queue the shares. Where an overlapping pass got to the pages first, share out again."""
        short = True
        while short:
            now, short = timezone.now(), False
            for schedule, share in self.shares(now, self._guard).items():
                queued = 0
                with self._guard(schedule):
                    queued = self._queue(schedule, share, now, cron_pass, heartbeat)
                short |= queued < share

    @contextmanager
    def _guard(self, schedule: Schedule) -> Iterator[None]:
        """A product that raises is left out of the rest of the pass, and its share goes to the others."""
        product, taken = schedule.product_id, self._taken[schedule.product_id].copy()
        with contained(schedule.product, Message("Planning the pass")):
            yield
            return
        self._faulty.add(product)
        self._taken[product] = taken

    def spend_refunds(self, cron_pass: Pass, heartbeat: Heartbeat) -> bool:
        """Pass on what its runs have left of the cap, untried or skipped. False when there was nothing new."""
        if not self.settings.cap:
            return False
        runs = list(cron_pass.runs.select_related("product"))
        refunded = sum(self._taken[run.product.pk].total() - (run.total or 0) + run.postponed for run in runs)
        if refunded <= self._refunded:
            return False
        self._refunded = refunded
        self._down_origins.update(origin for run in runs for origin in run.down_origins)
        self.spend(cron_pass, heartbeat)
        return True

    def _queue(self, schedule: Schedule, share: int, now: datetime, cron_pass: Pass, heartbeat: Heartbeat) -> int:
        """Returns how many pages it queued."""
        taken = self._taken[schedule.product_id]
        batches = batched(self._pages(schedule, now, share, taken), _BATCH)
        queued = 0
        while True:
            with heartbeat.fenced():
                if not (batch := next(batches, None)) or not (run := self._run_for(schedule, cron_pass, heartbeat)):
                    return queued
                if queued:  # between two batches, another pass may have taken pages that were read ahead
                    due = still_due(schedule, now, [page.page_id for page in batch])
                    taken.subtract(page.host_id for page in batch if page.page_id not in due)
                    batch = [page for page in batch if page.page_id in due]
                queued += enqueue(run, Page.objects.filter(pk__in=[page.page_id for page in batch]))

    def _run_for(self, schedule: Schedule, cron_pass: Pass, heartbeat: Heartbeat) -> Run | None:
        """The product's one run of this pass, reopened if it had ended. None once it has been cancelled."""
        product = schedule.product_id
        run = cron_pass.runs.filter(product=product).first()
        if run is None:
            options = {"first_crawl": True} if schedule.is_first_crawl_day(timezone.now()) else {}
            run = new_run(
                schedule, trigger=Task.Trigger.CRON, cron_pass=cron_pass, worker_id=heartbeat.id, options=options
            )
        elif run.state == Task.State.CANCELLED:
            return None
        elif not run.is_live:
            Task.objects.filter(pk=run.pk).update(state=Task.State.RUNNING, finished_at=None, worker=heartbeat.id)
        self._runs[product] = run.pk
        lagging = Task.objects.live().filter(product=product, kind=Task.Kind.CRAWL, trigger=Task.Trigger.CRON)
        lagging.filter(created_at__lt=timezone.now() - _LAGGING).update(worker=heartbeat.id)
        return run

    def _pages(self, schedule: Schedule, now: datetime, limit: int | None, taken: Counter[int]) -> Iterator[Candidate]:
        return islice(self._walk(schedule, now, limit, taken), limit)

    def _walk(self, schedule: Schedule, now: datetime, about: int | None, taken: Counter[int]) -> Iterator[Candidate]:
        """Due pages, counted in `taken`. Under a cap each host gives no more than it lets through in an hour."""
        stretches = due_pages(schedule, now)
        others = QueuedPage.objects.filter(run__product=schedule.product_id).exclude(run__trigger=Task.Trigger.SPOT)
        if run := self._runs.get(schedule.product_id):
            others = others.exclude(run=run)
            # After midnight, what the run has recorded is due again.
            stretches = [each.exclude(pk__in=Result.objects.filter(run=run).values("page")) for each in stretches]
        waiting: Counter[int] | None = None
        full = set(self._paused)
        for page in in_order(stretches, about, skip_hosts=full):
            if waiting is None:  # most products have nothing due
                waiting = Counter(dict(others.values_list("host").annotate(Count("pk"))))
            if self._down_origins and origin_of(page.url) in self._down_origins:
                continue
            host = page.host_id
            allowance = hourly_allowance(max(schedule.interval_seconds, self._delays.get(host, 0)))
            if self.settings.cap and allowance and waiting[host] + taken[host] >= allowance:
                full.add(host)
            else:
                taken[host] += 1
                yield page
