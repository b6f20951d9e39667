"""What `run_cron` does: one pass, or only the jobs."""

import time
from datetime import timedelta
from functools import partial
from typing import TextIO
from urllib.parse import urlsplit

from django.db.models import Q
from django.utils import timezone

from knugi.alerts.digest import post_digests
from knugi.alerts.dispatch import send_alerts
from knugi.alerts.requesting import ping_monitor
from knugi.findings.incidents.recording import record_all_incidents
from knugi.hosts.leases import LONGEST_WAIT
from knugi.jobs.firing import due_jobs
from knugi.messages import Message
from knugi.models import AppSettings, Host, Notice, Pass, Task, Worker
from knugi.models.tasks import LIVE
from knugi.passes.first_crawls import review_first_crawls
from knugi.passes.inherited import InheritedRuns
from knugi.passes.missed import report_missed_days
from knugi.passes.outages import report_unavailable_hosts
from knugi.passes.planning import Planner
from knugi.passes.summary import summarise
from knugi.redirects.scheduling import DueChecks
from knugi.search_console.google.reading import start_due_readings
from knugi.sources.syncing import start_due_syncs
from knugi.spot_checks.pruning import prune_daily
from knugi.spot_checks.starting import spot_check_lines, start_spot_checks
from knugi.tasks.faults import contained
from knugi.totals.days import update_totals_daily
from knugi.workers.foreground import wait, working
from knugi.workers.job_clock import JobClock
from knugi.workers.loop import WorkLoop

SYNC_PATIENCE_SECONDS = 600


def make_pass(log: TextIO, *, by_serve: bool = False) -> Pass:
    """Fire due jobs, spend the cap, and return when its own work and any that a dead process left are done."""
    settings = AppSettings.load()
    with working(adopts=True) as worker:
        cron_pass = Pass.objects.create(cap=settings.cron_max_urls_per_run, by_serve=by_serve)
        inherited = InheritedRuns(cron_pass)
        inherited.look(worker.heartbeat)
        with contained(None, Message("Looking for missed run days")):
            for message in report_missed_days(cron_pass.started_at):
                write_line(log, message)
        review_first_crawls(cron_pass.started_at)
        job_clock = JobClock(partial(write_line, log))
        job_clock.tick()
        job_clock.fire(worker)
        _sync_sources(worker, job_clock)
        planner = Planner(settings)
        with contained(None, Message("Planning the pass")):
            planner.spend(cron_pass, worker.heartbeat)
        redirect_checks = DueChecks(timezone.now())
        # After the plan, so that a page which a spot check sees first is still part of its run day.
        spot_checks = []
        with contained(None, Message("Starting spot checks")):
            spot_checks = start_spot_checks(cron_pass.started_at, worker.heartbeat)
        with contained(None, Message("Starting to read Search Console")):
            start_due_readings(cron_pass.started_at, worker.heartbeat)
        duties = _Duties(worker)

        def done() -> bool:
            inherited.look(worker.heartbeat)
            # Only while its own crawls last: jobs that recur must not keep a pass from ending.
            if cron_pass.runs.filter(state__in=LIVE).exists():
                job_clock.move_on()
            maps_wait = redirect_checks.start_next()
            # In this order: a task that has ended has made its last refund, and its chain is due.
            idle = duties.are_done()
            refunded, fired = planner.spend_refunds(cron_pass, worker.heartbeat), job_clock.fire(worker)
            return idle and not (maps_wait or refunded or fired)

        wait(worker, done, Task.objects.filter(run__cron_pass=cron_pass))
        report_unavailable_hosts(cron_pass, timezone.now())
    # The alerts are out by now, so that not even a process that dies here keeps them back.
    alerted_at = timezone.now()
    with contained(None, Message("Counting the day’s totals")):
        update_totals_daily()
    with contained(None, Message("Recording incidents")):
        record_all_incidents(recount=True)
    review_first_crawls(timezone.now())
    prune_daily(cron_pass)
    cron_pass.finished_at = timezone.now()
    cron_pass.save()
    with contained(None, Message("Summing up the pass")):
        for line in (*spot_check_lines(spot_checks), *summarise(cron_pass, inherited.work_done())):
            write_line(log, line)
    has_digests = False
    with contained(None, Message("Writing the digest")):
        has_digests = post_digests(cron_pass.started_at)
    if has_digests or Notice.objects.filter(created_at__gte=alerted_at, alerted=False).exists():
        send_alerts()
    ping_monitor()
    return cron_pass


def tick_jobs(log: TextIO) -> None:
    """Fire the jobs that are due and see their chains through. It is no pass, and spends no cap."""
    job_clock = JobClock(partial(write_line, log))
    job_clock.tick()
    tasks = Task.objects.live().exclude(job_name="")  # a dead process may have left some
    if not (due_jobs(timezone.now(), job_clock.horizon).exists() or tasks.exists()):
        send_alerts()  # as a worker would when it ends, so that a message that failed need not wait for the hour
        return
    with working(adopts=True) as worker:
        job_clock.fire(worker)
        duties = _Duties(worker)
        wait(worker, lambda: (duties.are_done(), job_clock.fire(worker)) == (True, False), tasks)


def _sync_sources(worker: WorkLoop, job_clock: JobClock) -> None:
    """Read the due sources before planning. One that is slow, or whose host is down, goes on beside the crawl."""
    syncs = Task.objects.none()
    with contained(None, Message("Starting the syncs")):
        syncs = Task.objects.filter(pk__in=[task.pk for task in start_due_syncs(timezone.now())])
    began, give_up = timezone.now().timestamp(), time.monotonic() + SYNC_PATIENCE_SECONDS

    def done() -> bool:
        job_clock.fire(worker)
        failing = set(Host.objects.filter(failing__seen__gte=began).values_list("name", flat=True))
        sources = syncs.live().values_list("options__source", flat=True)
        return time.monotonic() > give_up or all(urlsplit(source).hostname in failing for source in sources)

    wait(worker, done, syncs)


def write_line(log: TextIO, text: object) -> None:
    log.write(f"{timezone.localtime().isoformat(timespec='seconds')} {text}\n")
    log.flush()


class _Duties:
    """What a pass waits for: the tasks that it holds, and word from every other worker that holds some.

    A worker that was killed a moment ago looks alive until its lease lapses. One that is alive shows it within
    a beat.
    """

    def __init__(self, worker: WorkLoop) -> None:
        self._worker = worker
        others = Worker.objects.filter(tasks__in=Task.objects.live()).exclude(pk=worker.heartbeat.id)
        self._unheard = dict(others.values_list("pk", "alive_until"))

    def are_done(self) -> bool:
        others = Worker.objects.filter(pk__in=self._unheard).values_list("pk", "alive_until")
        self._unheard = {worker: until for worker, until in others if until <= self._unheard[worker]}
        soon = Q(not_before=None) | Q(not_before__lte=timezone.now() + timedelta(seconds=LONGEST_WAIT))
        mine = Task.objects.live().filter(soon, Q(worker=self._worker.heartbeat.id) | Q(worker=None))
        return not self._unheard and not mine.exists()
