"""Switching spot checks on, starting those of a pass, and their lines in `cron.log`."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet

from knugi.crawl.queue import enqueue
from knugi.crawl.runs import new_run
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Page, Product, Run, Schedule, SpotState, Task
from knugi.products import set_schedule
from knugi.spot_checks.limits import FILE_REQUESTS, QUIET_REQUESTS
from knugi.spot_checks.sampling import SpotSample, choose_samples, open_breaks
from knugi.tasks.heartbeat import Heartbeat
from knugi.timing.shares import HOUR

# Less than an hour, since cron is not punctual to the second.
_LEAST_GAP = timedelta(minutes=55)
_PRODUCTS_AT_ONCE = 25


def start_spot_checks(now: datetime, heartbeat: Heartbeat) -> list[Run]:
    """`now` is the start of the pass. The runs are no part of it: they take no cap and make no run day."""
    runs = []
    for schedules in batched(filter(lambda each: _is_due(each, now), Schedule.of_all_products()), _PRODUCTS_AT_ONCE):
        ids = [schedule.product_id for schedule in schedules]
        states = SpotState.objects.in_bulk(ids)
        for schedule in schedules:
            schedule.product.spot_state = states.get(schedule.product_id) or SpotState(product=schedule.product)
        taken = _had_one(ids, now)
        samples = choose_samples([each.product for each in schedules if each.product_id not in taken], now)
        with heartbeat.fenced():
            taken = _had_one(ids, now)  # an overlapping pass may have been quicker
            for schedule in Schedule.objects.kept().filter(product__in=samples.keys() - taken).order_by("product_id"):
                runs.append(_start(schedule, samples[schedule.product_id], now, heartbeat))
    return runs


def _is_due(schedule: Schedule, now: datetime) -> bool:
    """A host that lets only one page an hour through gives it to the crawl on a run day."""
    has_room = schedule.interval_seconds <= HOUR / 2 or schedule.why_not_due(now)
    return schedule.is_spot_checked(now) and bool(has_room)


def _had_one(products: list[int], now: datetime) -> set[int]:
    """Those that have had a check within the hour, or are still having one."""
    lately = SpotState.objects.filter(pk__in=products, started_at__range=(now - _LEAST_GAP, now + _LEAST_GAP))
    live = Task.objects.live().filter(trigger=Task.Trigger.SPOT)
    return {*lately.values_list("pk", flat=True), *live.values_list("product", flat=True)}


def _start(schedule: Schedule, sample: SpotSample, now: datetime, heartbeat: Heartbeat) -> Run:
    run = new_run(
        schedule,
        trigger=Task.Trigger.SPOT,
        quiet=True,
        worker_id=heartbeat.id,
        most_requests=QUIET_REQUESTS - FILE_REQUESTS,
        options={"origin": sample.origin, "wait": sample.wait, "planned": len(sample.page_ids)},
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
    return [
        Message(
            "%(product)s: spot check of %(pages)s pages (run %(id)s), %(errors)s new errors open",
            product=run.product.name,
            pages=run.done,
            id=run.pk,
            errors=open_breaks().filter(product=run.product_id).count(),
        )
        for run in eventful.order_by("product_id")
    ]
