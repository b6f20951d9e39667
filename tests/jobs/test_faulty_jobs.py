"""A job whose firing breaks holds up no other."""

import pytest

from knugi import api
from knugi.models import Notice
from knugi.models.jobs import Job


@pytest.mark.parametrize(
    ("timing", "damage"),
    [
        ({"schedule": "@hourly"}, {"schedule": "every so often"}),
        ({"schedule": "@hourly"}, {"timezone": "Mars/Olympus"}),
        ({"schedule": "", "after": "sound"}, {"timezone": "Mars/Olympus"}),
    ],
)
def test_it_is_told_once_and_fires_when_it_is_mended(knugi, shop, history, timing, damage):
    api.create_job("sound", "@hourly", "crawl", product=shop)
    job = api.create_job("damaged", kind="crawl", product=shop, priority=2, **timing)
    Job.objects.filter(pk=job.pk).update(**damage)
    for hour in (1, 2):
        knugi("run_cron", "--jobs-only", at=f"06-01 0{hour}:00:30")
    assert history("sound", "state") == ["succeeded", "succeeded"]
    assert "Starting the job %(job)s" in Notice.objects.get().cause

    Job.objects.filter(pk=job.pk).update(schedule=job.schedule, timezone=job.timezone)
    knugi("run_cron", "--jobs-only", at="06-01 02:30")
    assert history("damaged", "scheduled_at", "state") == [("06-01T02:00", "succeeded")]
