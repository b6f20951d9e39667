"""Running a job by hand, and seeing its chain to the end."""

from datetime import datetime
from functools import partial

from knugi.db.locking import exclusive
from knugi.exports.moments import parse_moment
from knugi.jobs.firing import fire_by_hand, fire_dry_run, fire_due
from knugi.models import Task
from knugi.models.jobs import ChainedFiring, Job
from knugi.models.tasks import TaskQuerySet
from knugi.workers.foreground import hold, run_now
from knugi.workers.loop import WorkLoop


def run_job(job: Job | str, at: datetime | str | None = None, *, dry_run: bool = False) -> list[Task]:
    """Fire a job now, as if scheduled for `at`. Returns its task and those of its chain, however they ended."""
    job = Job.objects.find(job)
    moment = None if at is None else parse_moment(str(at), job.zone)
    followers = [] if dry_run else _followers(job)
    first = run_now(lambda: (fire_dry_run if dry_run else fire_by_hand)(job, moment), partial(_go_on, followers))
    return [first, *_chain(followers, first).order_by("id")]


def _chain(followers: list[int], first: Task) -> TaskQuerySet[Task]:
    return Task.objects.filter(job__in=followers, pk__gt=first.pk, **_same_firing(first))


def _same_firing(first: Task) -> dict[str, object]:
    return {"by_hand": True, "scheduled_at": first.scheduled_at}


def _go_on(followers: list[int], first: Task, worker: WorkLoop) -> bool:
    """Fire the followers whose turn has come. False when the chain has ended."""
    able = Job.objects.kept().filter(pk__in=followers, paused=False)
    owed = ChainedFiring.objects.filter(job__in=able, **_same_firing(first))
    fire_due(None, worker.heartbeat.id, among=able.filter(pk__in=owed.values("job")))
    with exclusive():  # between a success and the next firing, one or the other is always there
        return hold(worker, _chain(followers, first)) or owed.exists()


def _followers(job: Job) -> list[int]:
    found: list[int] = []
    level = [job.pk]
    while level := list(Job.objects.filter(after__in=level).values_list("pk", flat=True)):
        found += level
    return found
