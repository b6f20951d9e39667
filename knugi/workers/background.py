"""The work behind `serve`: tasks that the console starts, chains of jobs and, on request, schedules and passes."""

import logging
import sys
import threading
import time
from datetime import datetime, timedelta
from functools import partial

from django.db import connection
from django.utils import timezone

from knugi.failures import EXPECTED, describe
from knugi.models import Pass
from knugi.workers.cron_pass import make_pass, write_line
from knugi.workers.job_clock import JobClock
from knugi.workers.loop import WorkLoop
from knugi.workers.signals import stop_asked

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 5
_HOUR, _MINUTE = timedelta(hours=1), timedelta(minutes=1)
# How late system cron may be before a pass is made in its place.
_GRACE = timedelta(minutes=5)


class Background:
    def __init__(self, *, cron: bool) -> None:
        self._cron = cron
        self._job_clock = JobClock(partial(write_line, sys.stdout))
        self._passes: list[threading.Thread] = []

    def run(self) -> None:
        """Work until a signal comes. It outlives trouble with the database, as the console does."""
        while not stop_asked():
            try:
                with WorkLoop(adopts=True) as worker:
                    worker.run_until(partial(self._watch_the_clock, worker))
            except Exception as error:
                _report(error)
                connection.close()
                time.sleep(_RETRY_SECONDS)
        for thread in self._passes:
            thread.join()

    def _watch_the_clock(self, worker: WorkLoop) -> bool:
        if self._cron and self._job_clock.tick() and pass_is_owed(timezone.localtime()):
            self._passes = [*filter(threading.Thread.is_alive, self._passes), threading.Thread(target=_make_pass)]
            self._passes[-1].start()
        self._job_clock.fire(worker)
        return False


def pass_is_owed(now: datetime) -> bool:
    """Whether this hour has had no pass, and system cron is not about to make one."""
    this_hour = Pass.objects.filter(started_at__range=(now.replace(minute=0, second=0, microsecond=0), now))
    recent = Pass.objects.filter(by_serve=False, started_at__range=(now - _HOUR - _GRACE, now))
    return not (this_hour.exists() or any(map(_is_by_cron, recent)))


def _is_by_cron(made: Pass) -> bool:
    """Cron starts on the full hour or, with a line of the operator's own, an hour after its last pass."""
    before = made.started_at - _HOUR
    earlier = Pass.objects.filter(by_serve=False, started_at__range=(before - _MINUTE, before + _MINUTE))
    return timezone.localtime(made.started_at).minute == 0 or earlier.exists()


def _make_pass() -> None:
    try:
        make_pass(sys.stdout, by_serve=True)
    except Exception as error:
        _report(error)
    finally:
        connection.close()


def _report(error: Exception) -> None:
    if isinstance(error, EXPECTED):
        logger.error("%s", describe(error))
    else:
        logger.error("The background worker crashed, and starts again.", exc_info=error)
