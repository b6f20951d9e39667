"""Handing the crawl to Celery's workers, and noticing when they do not take it."""

import logging
import time

from django.db.models import Q

from knugi.crawl.claiming import free_hosts
from knugi.messages import Message
from knugi.models import Host, Run, SystemStatus, Worker
from knugi.tasks.heartbeat import BEAT_SECONDS, LEASE_SECONDS, Heartbeat

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 5.0
_WAKE_SECONDS = 0.5
_WAKE_SECONDS_IN_TROUBLE = 15.0


class CeleryDriver:
    def __init__(self) -> None:
        self._trouble: Message | None = None
        self._next_wake = 0.0
        self._unanswered_since: float | None = None

    def delegates(self, heartbeat: Heartbeat) -> bool:
        """Wake workers if pages wait for one. False means that this process must crawl them itself."""
        now = heartbeat.clock.now()
        soon = Host.objects.filter(Q(worker=None) | Q(worker=heartbeat.id), due_at__lte=now + 1)
        if Worker.objects.filter(is_celery=True, alive_until__gt=now + LEASE_SECONDS - 3 * BEAT_SECONDS).exists():
            self._unanswered_since = self._trouble = None
            if SystemStatus.load().broker_trouble:
                SystemStatus.note(broker_trouble=None)
            if free_hosts(now).filter(due_at__lt=now - 0.25).exists():  # those at work have their hands full
                self._wake()
        elif soon.exists():
            if self._unanswered_since is None:
                self._unanswered_since = time.monotonic()
            if trouble := self._wake():
                self._report(trouble, heartbeat)
            elif time.monotonic() - self._unanswered_since > PATIENCE_SECONDS:
                self._report(Message("No Celery worker answers, so Knugi is crawling without them."), heartbeat)
        else:
            self._unanswered_since = None
        return self._trouble is None

    def _wake(self) -> Message | None:
        from knugi.workers.broker import wake_a_worker  # Celery is slow to load

        if time.monotonic() < self._next_wake:
            return None
        trouble = wake_a_worker()
        self._next_wake = time.monotonic() + (_WAKE_SECONDS_IN_TROUBLE if trouble or self._trouble else _WAKE_SECONDS)
        return trouble

    def _report(self, trouble: Message, heartbeat: Heartbeat) -> None:
        if self._trouble is None:
            self._trouble = trouble
            logger.warning("%s", trouble)
            with heartbeat.fenced():
                SystemStatus.note(broker_trouble=trouble.dump())
                for run in Run.objects.live().filter(worker=heartbeat.id):
                    run.log(trouble)
