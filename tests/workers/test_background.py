from datetime import datetime

import pytest
from django.utils import timezone

from knugi.models import Pass
from knugi.workers.background import pass_is_owed


def at(time):
    return timezone.localtime(datetime.fromisoformat(f"2030-05-01T{time}+09:00"))


@pytest.mark.parametrize(
    ("by_serve", "by_others", "now", "is_owed"),
    [
        ([], [], "10:30", True),
        (["10:00"], [], "10:30", False),
        (["09:00"], ["09:58"], "10:00", True),
        (["09:00"], ["09:20", "09:40"], "10:00", True),
        ([], ["09:00:02"], "10:00", False),
        ([], ["09:00:02"], "10:06", True),
        ([], ["08:17:01", "09:17:03"], "10:00", False),
    ],
)
def test_serve_leaves_an_hour_to_system_cron_but_not_to_a_pass_by_hand(db, by_serve, by_others, now, is_owed):
    for time in by_serve + by_others:
        Pass.objects.create(cap=500, started_at=at(time), by_serve=time in by_serve)
    assert pass_is_owed(at(now)) is is_owed
