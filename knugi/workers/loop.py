"""The loop that every working process runs: a command, `serve`, or a Celery worker."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Self

from django.conf import settings

from knugi.crawl.crawler import Crawler
from knugi.crawl.runs import cancel_switched_off
from knugi.models import Task
from knugi.tasks.heartbeat import BEAT_SECONDS, Heartbeat, LeaseLost
from knugi.workers.alert_thread import AlertThread
from knugi.workers.celery_driver import CeleryDriver
from knugi.workers.reviews import queue_interim_reviews, queue_reviews
from knugi.workers.signals import stop_asked
from knugi.workers.task_runner import TaskRunner

logger = logging.getLogger(__name__)

# A round's fixed costs are shared by all that came in since the last one.
_SHORTEST_ROUND = 0.03
_LONGEST_ROUND = 0.25
_CHORE_SECONDS = 0.5
_SITE_CHECK_SECONDS = 300.0


class WorkLoop:
    """Use it as a context manager: leaving records the pages in flight and lets every lease go.

    With `adopts`, it takes on the tasks that nobody holds and serves the whole queue, as a Celery worker does.
    Otherwise it keeps to the hosts of its own runs, so that another's slow page does not hold up its end.
    """

    def __init__(self, *, adopts: bool = False, is_celery: bool = False) -> None:
        self._adopts = adopts
        self._is_celery = is_celery
        self._wake = threading.Event()
        self._celery = CeleryDriver() if settings.KNUGI_BROKER_URL and not is_celery else None
        self._crawls = self._celery is None
        self._alerts = AlertThread()

    def __enter__(self) -> Self:
        self._join()
        return self

    def __exit__(self, error_type: object, error: BaseException | None, trace: object) -> None:
        try:
            self._wind_down()
        except LeaseLost:
            pass
        except Exception:
            if error is None:  # otherwise the same trouble again, and the leases will lapse
                raise
        finally:
            self.crawler.close()

    def run_until(self, done: Callable[[], bool]) -> bool:
        """Work until `done`, which is asked a few times a second. False when a signal stopped it first."""
        chores_at = 0.0
        while not stop_asked():
            try:
                self._wake.clear()
                self._beat()
                if self._tasks.collect() or time.monotonic() > chores_at:
                    self._chores()
                    if done():
                        return True
                    chores_at = time.monotonic() + _CHORE_SECONDS
                was_busy = bool(self.crawler.turns)
                self.crawler.step(claim=self._crawls)
                if was_busy and not self.crawler.turns:  # a run may be over
                    chores_at = 0.0
                else:
                    self._rest()
            except LeaseLost as lost:
                logger.warning("%s It starts afresh.", lost)
                self._tasks.stop()
                self.crawler.close()
                self._join()
        return False

    @property
    def is_busy(self) -> bool:
        return bool(self.crawler.turns or self._tasks.running)

    def _join(self) -> None:
        self.heartbeat = Heartbeat(is_celery=self._is_celery)
        own_only = not (self._adopts or self._is_celery)
        self.crawler = Crawler(self.heartbeat, settings.KNUGI_THREADS, self._wake, own_only=own_only)
        self._tasks = TaskRunner(self.heartbeat, self._wake)
        self._beaten = 0.0
        self._sites_checked = time.monotonic()

    def _beat(self) -> None:
        if time.monotonic() - self._beaten > BEAT_SECONDS:
            self.heartbeat.beat()
            self._beaten = time.monotonic()

    def _chores(self) -> None:
        cancel_switched_off()
        if self._adopts:
            self.heartbeat.take_on(Task.objects.all())
        queue_reviews(self.heartbeat)
        if time.monotonic() - self._sites_checked > _SITE_CHECK_SECONDS:
            self._sites_checked = time.monotonic()
            queue_interim_reviews(self.heartbeat)
        self._tasks.start_due()
        self._alerts.keep_going()
        if self._celery:
            self._crawls = not self._celery.delegates(self.heartbeat)

    def _rest(self) -> None:
        if self.crawler.turns:
            time.sleep(_SHORTEST_ROUND)
        elif self._wake.wait(_SHORTEST_ROUND):
            return
        wait = self.crawler.seconds_to_next() if self._crawls else _LONGEST_ROUND
        self._wake.wait(min(wait, _LONGEST_ROUND - _SHORTEST_ROUND))

    def _wind_down(self) -> None:
        self.crawler.stop()
        self._tasks.stop()
        while self.is_busy:
            self._wake.wait(_LONGEST_ROUND)
            self._wake.clear()
            self._beat()
            self._tasks.collect()
            self.crawler.step(claim=False)
        self.heartbeat.leave()
        self._alerts.last_round()
