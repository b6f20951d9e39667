"""Deleting what quiet spot checks have left, after a week."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from knugi.crawl.superseded import superseded
from knugi.exports.batches import id_batches
from knugi.models import Change, Facts, Pass, Result, Task
from knugi.models.tasks import LIVE
from knugi.tasks.heartbeat import Heartbeat
from knugi.timing.days import day_span

KEPT_FOR = timedelta(days=7)


def prune_daily(cron_pass: Pass, heartbeat: Heartbeat) -> None:
    """Only the first pass of a day does it."""
    today = day_span(timezone.localdate(cron_pass.started_at), timezone.get_default_timezone())
    if not Pass.objects.filter(pk__lt=cron_pass.pk, started_at__gte=today[0], started_at__lt=today[1]).exists():
        prune(cron_pass.started_at, heartbeat)


def prune(now: datetime, heartbeat: Heartbeat) -> None:
    """A result stays, and its run with it, if it has a change or if its page's next result is compared with it."""
    old = Task.objects.filter(quiet=True, created_at__lt=now - KEPT_FOR).exclude(state__in=LIVE)
    for runs in id_batches(old):
        unchanged = Result.objects.filter(~Exists(Change.objects.filter(result=OuterRef("pk"))), run__in=runs)
        for ids in id_batches(superseded(unchanged)):
            with heartbeat.fenced():
                going = Result.objects.filter(pk__in=ids)
                facts = list(going.values_list("facts", flat=True))
                going.only("pk").delete()
                Facts.forget(facts)
        with heartbeat.fenced():
            old.filter(~Exists(Result.objects.filter(run=OuterRef("pk"))), pk__in=runs).delete()
