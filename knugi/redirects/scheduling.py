"""Checking kept maps on run days."""

import time
from collections import deque
from datetime import datetime

from django.db.models import F, Max, Q

from knugi.db.locking import exclusive
from knugi.models import Task
from knugi.models.redirects import RedirectMap
from knugi.redirects.maps import queue_check

# A pass's checks end before the next hourly pass, which goes on with the rows that are left.
PASS_SECONDS = 50 * 60
# A worker runs only a few tasks at once, and jobs must not wait for these.
MAPS_AT_ONCE = 4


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
