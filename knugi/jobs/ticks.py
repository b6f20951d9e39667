"""How often anything looks at the jobs, and whether that is often enough for a schedule."""

from datetime import datetime, timedelta
from itertools import pairwise

from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import SystemStatus
from knugi.models.jobs import Job

_MINUTE, _HOUR = timedelta(minutes=1), timedelta(hours=1)
_TIMES_LOOKED_AT = 30


def note_tick(now: datetime) -> None:
    """Two crontab lines that start in one minute are one tick."""
    with exclusive():
        last = SystemStatus.load().last_tick_at
        if last is None or last.replace(second=0, microsecond=0) != now.replace(second=0, microsecond=0):
            SystemStatus.note(last_tick_at=now, previous_tick_at=last)


def tick_gap(now: datetime) -> timedelta | None:
    """In whole minutes. None before the first tick, and an hour until a second one shows otherwise."""
    status = SystemStatus.load()
    if status.last_tick_at is None:
        return None
    gap = status.last_tick_at - status.previous_tick_at if status.previous_tick_at else _HOUR
    return max(1, round(gap / _MINUTE), (now - status.last_tick_at) // _MINUTE) * _MINUTE


def coarse_ticks(job: Job, gap: timedelta | None, now: datetime) -> Message | None:
    """Why the job will not start at its times, given `tick_gap`."""
    times = [] if job.paused else job.next_times(now, _TIMES_LOOKED_AT)
    if not times:
        return None
    if gap is None:
        return Message("Cron has not run yet, so no schedule fires. Install the cron line, or use serve --cron.")
    step = min((timedelta(seconds=b.timestamp() - a.timestamp()) for a, b in pairwise(times)), default=gap)
    if gap == _MINUTE:
        return (
            Message("Jobs start once a minute at most, so some of this schedule's times are skipped.")
            if step < gap
            else None
        )
    # Cron's lines count from the full hour of the server's clock.
    starts = ((time + timedelta(seconds=job.delay)).astimezone(now.tzinfo) for time in times)
    if step < gap or any(start.minute % (min(gap, _HOUR) // _MINUTE) for start in starts):
        return Message(
            "Knugi looks for due jobs only about every %(minutes)s minutes, so this one starts late or "
            "misses times. For minute precision, call run_cron --jobs-only every minute, or use serve --cron.",
            minutes=gap // _MINUTE,
        )
    return None
