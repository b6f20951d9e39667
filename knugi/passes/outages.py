"""Hosts that are down although no run finds them so: they ask for pause after pause, or failed after their pages."""

from datetime import datetime

from knugi.audit import Problem
from knugi.crawl.due import wanted_pages
from knugi.crawl.host_findings import has_outage, open_outage
from knugi.db.clock import Clock
from knugi.db.locking import exclusive
from knugi.hosts.outages import MAINTENANCE_SECONDS
from knugi.messages import Message
from knugi.models import Host, Pass, Schedule
from knugi.tasks.faults import contained


def report_unavailable_hosts(cron_pass: Pass, now: datetime) -> None:
    """Open an outage for each due or spot-checked product with pages on a host that has kept Knugi away for long."""
    moment = Clock().now()
    paused_in_this_pass = Host.objects.filter(paused_until__gt=moment - (now - cron_pass.started_at).total_seconds())
    # A single 429 is a limit on Knugi's pace, and says nothing about the site.
    hosts = paused_in_this_pass.exclude(refusals=1)
    for host, paused_until, answers in hosts.values_list("pk", "paused_until", "unavailable"):
        # Once its pause is over, nobody knows whether it is still unavailable.
        until = now.timestamp() - max(0.0, moment - paused_until)
        if answers and until - answers["since"] >= MAINTENANCE_SECONDS:
            _report(host, Problem("host_down", answers["origin"], {"status": answers["status"], "paused": True}), now)
    for host, outage in Host.objects.filter(failing__has_lasted=True, failing__page="").values_list("pk", "failing"):
        if outage and outage["seen"] >= cron_pass.started_at.timestamp():
            _report(host, Problem("host_down", outage["origin"], outage["answer"]), now)


def _report(host: int, problem: Problem, now: datetime) -> None:
    for schedule in Schedule.of_all_products():
        with contained(schedule.product, Message("Looking for unavailable hosts")):
            if schedule.why_not_due(now) and not schedule.is_spot_checked(now):
                continue
            if wanted_pages(schedule, now).filter(host=host, url__startswith=f"{problem.key}/").exists():
                with exclusive():
                    is_back = Host.objects.filter(pk=host, unavailable__isnull=True, failing__isnull=True).exists()
                    if not (is_back or has_outage(schedule.product_id, problem.key)):
                        open_outage(schedule.product_id, problem.key, problem)
