"""Switching spot checks on, starting those of a pass, and their lines in `cron.log`."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from knugi.crawl.queue import enqueue
from knugi.crawl.runs import new_run
from knugi.db.locking import exclusive
from knugi.messages import Message, Refusal
from knugi.models import Page, Product, Run, Schedule, SpotState, Task
from knugi.products import set_schedule
from knugi.spot_checks.limits import FILE_REQUESTS, QUIET_REQUESTS, fits_beside_a_run_day
from knugi.spot_checks.sampling import SpotSample, choose_sample, open_breaks
from knugi.tasks.faults import contained
from knugi.tasks.heartbeat import Heartbeat

# Less than an hour, since cron is not punctual to the second.
_LEAST_GAP = timedelta(minutes=55)


def start_spot_checks(now: datetime, heartbeat: Heartbeat) -> list[Run]:
    """`now` is the start of the pass. The runs are no part of it: they take no cap and make no run day."""
    runs = []
    for schedule in Schedule.of_all_products():
        with contained(schedule.product, Message("Starting spot checks")):
            if run := _start_if_due(schedule, now, heartbeat):
                runs.append(run)
    return runs


def _start_if_due(schedule: Schedule, now: datetime, heartbeat: Heartbeat) -> Run | None:
    if not (_is_due(schedule, now) and (sample := choose_sample(schedule.product, now))):
        return None
    with heartbeat.fenced():
        # An overlapping pass may have been quicker, or a user may have deleted the product.
        if _is_due(schedule, now) and Product.objects.kept().filter(pk=schedule.product_id).exists():
            return _start(schedule, sample, now, heartbeat.id)
    return None


def start_spot_check(product: Product, **options: Any) -> Run:
    """Start one now, whatever the hour, for any worker to take. `options` are added to the run's."""
    schedule, now = Schedule.objects.get(product=product), timezone.now()
    if not (schedule.enabled and schedule.spot_checks):
        raise Refusal("This takes a spot check, and those of %(product)s are switched off.", product=product.name)
    if not (sample := choose_sample(product, now)):
        raise Refusal("%(product)s has no pages to crawl. Add some URLs first.", product=product.name)
    with exclusive():
        return _start(schedule, sample, now, None, **options)


def _is_due(schedule: Schedule, now: datetime) -> bool:
    """Not if the product has had a check within the hour, or is still having one."""
    has_room = fits_beside_a_run_day(schedule.interval_seconds) or schedule.why_not_due(now)
    if not (schedule.is_spot_checked(now) and has_room):
        return False
    lately = SpotState.objects.filter(pk=schedule.product_id, started_at__range=(now - _LEAST_GAP, now + _LEAST_GAP))
    live = Task.objects.live().filter(product=schedule.product_id, trigger=Task.Trigger.SPOT)
    return not (lately.exists() or live.exists())


def _start(schedule: Schedule, sample: SpotSample, now: datetime, worker_id: int | None, **options: Any) -> Run:
    run = new_run(
        schedule,
        trigger=Task.Trigger.SPOT,
        quiet=True,
        worker_id=worker_id,
        most_requests=QUIET_REQUESTS - FILE_REQUESTS,
        options={"origin": sample.origin, "wait": sample.wait, "planned": len(sample.page_ids)} | options,
    )
    # The first is the front page, which must not be the one that is left when the requests run out.
    for ids in (sample.page_ids[:1], sample.page_ids[1:]):
        enqueue(run, Page.objects.filter(pk__in=ids))
    state = SpotState(product_id=schedule.product_id, started_at=now, last_group=sample.last_group)
    changing = ["started_at", "last_group"]
    SpotState.objects.bulk_create([state], update_conflicts=True, unique_fields=["product"], update_fields=changing)
    return run


def switch_on_spot_checks(products: QuerySet[Product]) -> int:
    """Returns how many had them off."""
    with exclusive():
        off = list(products.filter(schedule__spot_checks=False))
        for product in off:
            set_schedule(product, spot_checks=True)
    return len(off)


def spot_check_lines(runs: Sequence[Run]) -> list[Message]:
    eventful = Run.objects.filter(pk__in=[run.pk for run in runs], quiet=False).select_related("product")
    lines = []
    for run in eventful.order_by("product_id"):
        with contained(run.product, Message("Summing up the pass")):
            words = Message("%(product)s: spot check of %(pages)s pages (run %(id)s), %(errors)s new errors open")
            errors = open_breaks().filter(product=run.product_id).count()
            lines.append(words.filled(product=run.product.name, pages=run.done, id=run.pk, errors=errors))
    return lines
