"""Handing the crawl to Celery's workers, and noticing when they do not take it."""

import logging
import time

from django.db.models import Q

from knugi.crawl.claiming import free_hosts
from knugi.messages import Message
from knugi.models import Host, Run, SystemStatus, Worker
from knugi.tasks.presence import BEAT_SECONDS, LEASE_SECONDS, Presence

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 5.0
_RING_SECONDS = 0.5
_RING_SECONDS_IN_TROUBLE = 15.0


class Handover:
    def __init__(self) -> None:
        self._trouble: Message | None = None
        self._next_ring = 0.0
        self._unanswered_since: float | None = None

    def holds(self, presence: Presence) -> bool:
        """Wake workers if pages wait for one. False means that this process must crawl them itself."""
        now = presence.clock.now()
        soon = Host.objects.filter(Q(worker=None) | Q(worker=presence.id), due_at__lte=now + 1)
        if Worker.objects.filter(is_celery=True, alive_until__gt=now + LEASE_SECONDS - 3 * BEAT_SECONDS).exists():
            self._unanswered_since = self._trouble = None
            if SystemStatus.load().broker_trouble:
                SystemStatus.note(broker_trouble=None)
            if free_hosts(now).filter(due_at__lt=now - 0.25).exists():  # those at work have their hands full
                self._ring()
        elif soon.exists():
            if self._unanswered_since is None:
                self._unanswered_since = time.monotonic()
            if trouble := self._ring():
                self._report(trouble, presence)
            elif time.monotonic() - self._unanswered_since > PATIENCE_SECONDS:
                self._report(Message("No Celery worker answers, so Knugi is crawling without them."), presence)
        else:
            self._unanswered_since = None
        return self._trouble is None

    def _ring(self) -> Message | None:
        from knugi.celery import wake_a_worker

        if time.monotonic() < self._next_ring:
            return None
        trouble = wake_a_worker()
        self._next_ring = time.monotonic() + (_RING_SECONDS_IN_TROUBLE if trouble or self._trouble else _RING_SECONDS)
        return trouble

    def _report(self, trouble: Message, presence: Presence) -> None:
        if self._trouble is None:
            self._trouble = trouble
            logger.warning("%s", trouble)
            with presence.fenced():
                SystemStatus.note(broker_trouble=trouble.dump())
                for run in Run.objects.live().filter(worker=presence.id):
                    run.log(trouble)
