"""Deleting what quiet spot checks have left, after a week."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from knugi.crawl.superseded import superseded
from knugi.db.locking import exclusive
from knugi.exports.batches import id_batches
from knugi.messages import Message
from knugi.models import Change, DailyTotal, Facts, Pass, Product, Result
from knugi.models.tasks import LIVE
from knugi.tasks.faults import contained
from knugi.timing.days import day_span

KEPT_FOR = timedelta(days=7)


def prune_daily(cron_pass: Pass) -> None:
    """Only the first pass of a day does it."""
    today = day_span(timezone.localdate(cron_pass.started_at), timezone.get_default_timezone())
    if not Pass.objects.filter(pk__lt=cron_pass.pk, started_at__gte=today[0], started_at__lt=today[1]).exists():
        before = cron_pass.started_at - KEPT_FOR
        # Results go only when the days that they are of have been counted.
        counted = DailyTotal.objects.filter(is_final=True, day__gt=before.date()).values("product")
        for product in Product.objects.filter(pk__in=counted):
            with contained(product, Message("Deleting old spot checks")):
                _prune(product, before)


def _prune(product: Product, before: datetime) -> None:
    """A result stays, and its run with it, if it has a change or if its page's next result is compared with it."""
    old = product.tasks.filter(quiet=True, created_at__lt=before).exclude(state__in=LIVE)
    for runs in id_batches(old):
        unchanged = Result.objects.filter(~Exists(Change.objects.filter(result=OuterRef("pk"))), run__in=runs)
        for ids in id_batches(superseded(unchanged)):
            with exclusive():
                going = Result.objects.filter(pk__in=ids)
                facts = list(going.values_list("facts", flat=True))
                going.only("pk").delete()
                Facts.forget(facts)
        with exclusive():
            old.filter(~Exists(Result.objects.filter(run=OuterRef("pk"))), pk__in=runs).delete()
