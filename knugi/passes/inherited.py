"""The runs that a pass sees through for others: a process that died or was stopped, or a pass that lags."""

from typing import NamedTuple

from knugi.models import Pass, Run
from knugi.tasks.heartbeat import Heartbeat


class RunShare(NamedTuple):
    """The results that a run got during one pass."""

    run: Run
    done: int
    broken: int


class InheritedRuns:
    """A job's run is left out, since the job has its own line in the log, and so is a spot check."""

    def __init__(self, cron_pass: Pass) -> None:
        self._others = Run.objects.live().without_spot_checks().filter(job_name="").exclude(cron_pass=cron_pass)
        self._as_first_seen: dict[int, Run] = {}
        self._inherited: set[int] = set()

    def look(self, heartbeat: Heartbeat) -> None:
        """Call this before the pass does any work, and then again and again."""
        for run in self._others.all():
            self._as_first_seen.setdefault(run.pk, run)
            if run.worker_id in (None, heartbeat.id):
                self._inherited.add(run.pk)
        # A dead process's pages may all be crawled before its lease lapses.
        self._inherited.update(pk for pk, run in self._as_first_seen.items() if run.worker_id in heartbeat.buried)

    def work_done(self) -> list[RunShare]:
        pairs = (
            (run, self._as_first_seen[run.pk]) for run in Run.objects.filter(pk__in=self._inherited).order_by("id")
        )
        return [RunShare(run, run.done - first.done, run.broken - first.broken) for run, first in pairs]
