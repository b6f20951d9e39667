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
    by_cron = Pass.objects.filter(by_serve=False, started_at__range=(now - timedelta(minutes=65), now))
    return not (this_hour.exists() or by_cron.exists())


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
