"""Checking kept maps: whole on run days, and a few rows in each spot check."""

import time
from collections import deque
from contextlib import closing
from datetime import datetime

from django.db.models import F, Max, Q

from knugi.db.locking import exclusive
from knugi.hosts.pacing import Pace
from knugi.hosts.polite import PoliteFetcher
from knugi.iterables import interleave
from knugi.models import Run, Task
from knugi.models.redirects import RedirectMap
from knugi.redirects.checking import RowChecker
from knugi.redirects.maps import queue_check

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
        self._waiting = deque(kept for kept in ordered if not kept.product.schedule.why_not_due(now))
        self._started: list[int] = []

    def start_next(self) -> bool:
        """Call it again and again. False when no map is left to start."""
        while self._waiting and Task.objects.live().filter(pk__in=self._started).count() < MAPS_AT_ONCE:
            self._start(self._waiting.popleft())
        if time.monotonic() > self._deadline:
            self._waiting.clear()
        return bool(self._waiting)

    def _start(self, kept: RedirectMap) -> None:
        """Unless it has no row due, a check of it is under way, or it has been dropped meanwhile."""
        schedule = kept.product.schedule
        since = schedule.start_of_today(self._now)
        if kept.rows.due(since).exists():
            options = {"since": since.isoformat(), "seconds": round(self._deadline - time.monotonic())}
            with exclusive():
                if RedirectMap.objects.kept().filter(pk=kept.pk, is_kept=True) and not kept.tasks.live():
                    self._started.append(queue_check(kept, options, trigger=Task.Trigger.CRON).pk)


def check_sample(run: Run, fetcher: PoliteFetcher) -> None:
    """Working rows are drawn at random. They take turns with rows that have stopped, so that a fix is heard."""
    kept = run.product.redirect_maps.filter(is_kept=True).first()
    if not kept or kept.tasks.live().exists():
        return
    worked = kept.rows.exclude(good_at=None)
    stopped = worked.exclude(fault="").order_by("checked_at")[:SAMPLE_ROWS]
    working = worked.filter(fault="").order_by("?")[:SAMPLE_ROWS]
    with closing(RowChecker(kept, fetcher, Pace(run.interval_seconds, sleep=fetcher.sleep))) as checker:
        for row in interleave(working, stopped):
            checker.check(row)
            with exclusive():  # at once, since the next request may be over the spot check's budget
                checker.save()
