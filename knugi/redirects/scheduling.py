"""Checking kept maps: whole on run days, and a few rows in each spot check."""

import time
from collections import deque
from datetime import datetime

from django.db.models import F, Max, Q

from knugi.audit.codes.redirects import NOT_SEEN
from knugi.db.locking import exclusive
from knugi.hosts.pacing import Pace
from knugi.hosts.polite import PoliteFetcher
from knugi.iterables import interleave
from knugi.messages import Message
from knugi.models import Product, Run, Task
from knugi.models.redirects import RedirectMap, RedirectRow
from knugi.redirects.checking import RowChecker
from knugi.redirects.map_findings import findings_of
from knugi.redirects.maps import queue_check
from knugi.tasks.faults import contained

# A pass's checks end before the next hourly pass, which goes on with the rows that are left.
PASS_SECONDS = 50 * 60
# A worker runs only a few tasks at once, and jobs must not wait for these.
MAPS_AT_ONCE = 4
SAMPLE_ROWS = 3


class DueChecks:
    """The kept maps that have a run day. The one that has gone longest without a check comes first."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._deadline = time.monotonic() + PASS_SECONDS
        last_check = Max("product__tasks__created_at", filter=Q(product__tasks__kind=Task.Kind.REDIRECTS))
        maps = RedirectMap.objects.kept().filter(is_kept=True).select_related("product__schedule")
        ordered = maps.annotate(last_check=last_check).order_by(F("last_check").asc(nulls_first=True))
        self._waiting = deque(ordered)
        self._started: list[int] = []

    def start_next(self) -> bool:
        """Call it again and again. False when no map is left to start."""
        while self._waiting and Task.objects.live().filter(pk__in=self._started).count() < MAPS_AT_ONCE:
            kept = self._waiting.popleft()
            with contained(kept.product, Message("Starting the check of the redirect map")):
                self._start(kept)
        if time.monotonic() > self._deadline:
            self._waiting.clear()
        return bool(self._waiting)

    def _start(self, kept: RedirectMap) -> None:
        """Unless it has no run day or no row due, a check of it is under way, or it has been dropped meanwhile."""
        schedule = kept.product.schedule
        since = schedule.start_of_today(self._now)
        if not schedule.why_not_due(self._now) and kept.rows.due(since).exists():
            options = {"since": since.isoformat(), "seconds": round(self._deadline - time.monotonic())}
            with exclusive():
                if RedirectMap.objects.kept().filter(pk=kept.pk, is_kept=True) and not kept.tasks.live():
                    self._started.append(queue_check(kept, options, trigger=Task.Trigger.CRON).pk)


def has_rows_waiting(product: Product, now: datetime) -> bool:
    """Whether the kept map is being checked, or has rows that the passes of this run day have yet to try."""
    checks = Task.objects.filter(product=product, kind=Task.Kind.REDIRECTS)
    if checks.live().exists():
        return True
    since = product.schedule.start_of_today(now)
    if product.schedule.why_not_due(now) or not RedirectRow.objects.of_kept_map(product).due(since).exists():
        return False
    # The rows of a host that is down stay due, though they have been tried.
    whole = checks.filter(created_at__gte=since, state=Task.State.SUCCEEDED, done=F("total"))
    return not whole.exclude(options__has_any_keys=["deploy", "rows"]).exists()


def why_unwatched(product: Product) -> Message | None:
    schedule = product.schedule
    if not schedule.enabled:
        return Message("Nothing checks this map between deploys, since automatic runs are off.")
    if not (schedule.days or schedule.spot_checks):
        return Message("Nothing checks this map between deploys, since the product has no run days or spot checks.")
    return None


def check_sample(run: Run, fetcher: PoliteFetcher) -> None:
    """Working rows are drawn at random. They take turns with rows and hosts that fail, so that a fix is heard."""
    kept = run.product.redirect_maps.filter(is_kept=True).first()
    if not kept or kept.tasks.live().exists():
        return
    worked = kept.rows.exclude(good_at=None)
    stopped = worked.exclude(fault="").order_by("checked_at")[:SAMPLE_ROWS]
    working = worked.filter(fault="").order_by("?")[:SAMPLE_ROWS]
    hosts = findings_of(run.product).filter(code__in=NOT_SEEN).exclude(key="").order_by("?")[:SAMPLE_ROWS]
    of_hosts = [row for host in hosts for row in kept.rows.readable().at(host.subject)[:1]]
    checker = RowChecker(kept, fetcher, Pace(run.interval_seconds, sleep=fetcher.sleep))
    for row in interleave(working, stopped, of_hosts):
        checker.check(row)
        with exclusive():  # at once, since the next request may be over the spot check's budget
            checker.save()
