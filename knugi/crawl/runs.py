"""Starting and finishing runs."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet

from knugi.crawl.queue import enqueue
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.messages import Message, Refusal
from knugi.models import AppSettings, Page, Product, Run, Schedule, Task
from knugi.models.schedules import MAX_INTERVAL
from knugi.net.urls import normalise, readable
from knugi.tasks.ending import cancel

_IDS_AT_ONCE = 5000


def new_run(schedule: Schedule, *, interval: int | None = None, **fields: Any) -> Run:
    """A run with no pages yet. It keeps the interval and the retries that it starts with."""
    if interval is None:
        interval = schedule.interval_seconds
    if interval not in range(MAX_INTERVAL + 1):
        raise Refusal("The interval must be a whole number of seconds from 0 to %(most)s.", most=MAX_INTERVAL)
    fields = {"retries": schedule.retries, "priority": schedule.priority} | fields
    return Run.objects.create(
        kind=Task.Kind.CRAWL, product_id=schedule.product_id, interval_seconds=interval, total=0, attempts=1, **fields
    )


def start_run(
    product: Product, pages: QuerySet[Page] | Iterable[int] | None = None, *, limit: int | None = None, **fields: Any
) -> Run:
    """Queue a crawl whatever the schedule, the cap and today's results say, and return at once.

    `pages` is a queryset or page ids, and all current pages by default. `fields` are those of `new_run`.
    """
    if pages is None:  # it also takes the pages that it discovers, within this limit
        fields["options"] = fields.get("options", {}) | {"whole_site": limit or 0}
    with exclusive():
        schedule = Schedule.objects.get(product=product)
        run = new_run(schedule, **fields)
        for some in chosen_pages(product, pages):
            enqueue(run, some, limit and limit - (run.total or 0))
        if not run.total:
            raise Refusal("%(product)s has no pages to crawl. Add some URLs first.", product=product.name)
        if pages is None and run.total == limit and (count := product.pages.current().count()) > run.total:
            run.note("limited", _why_limited(run, count, schedule))
            run.save(update_fields=["output"])
    return run


def chosen_pages(product: Product, pages: QuerySet[Page] | Iterable[int] | None) -> list[QuerySet[Page]]:
    """Ids come as several querysets, since one statement cannot hold any number of them."""
    own = Page.objects.filter(product=product)
    if pages is None:
        return [own.current()]
    if isinstance(pages, QuerySet):
        return [own.filter(Q(pk__in=pages))]
    return [own.filter(pk__in=ids) for ids in batched(dict.fromkeys(pages), _IDS_AT_ONCE)]


def _why_limited(run: Run, count: int, schedule: Schedule) -> Message:
    rest = Message("The others wait for another run, since the product is not crawled automatically.")
    if moment := schedule.next_pass(run.created_at):
        time = f"{moment.astimezone(schedule.zone):%Y-%m-%d %H:%M %Z}"
        rest = Message("Automatic runs take the others from %(time)s.", time=time)
    values = {"taken": run.total, "count": count, "rest": rest}
    if run.total == AppSettings.load().cap:
        return Message("The cap limits this run to %(taken)s of %(count)s pages. %(rest)s", **values)
    return Message("This run is limited to %(taken)s of %(count)s pages. %(rest)s", **values)


def pages_at(product: Product, urls: Iterable[str]) -> list[int]:
    """The ids of the pages with these URLs, in any spelling."""
    ids = []
    for batch in batched(map(normalise, urls)):
        found = dict(product.pages.filter(url__in=batch).values_list("url", "pk"))
        for url in batch:
            if url not in found:
                raise Refusal("%(url)s is not a page of %(product)s.", url=readable(url), product=product.name)
            ids.append(found[url])
    return ids


def cancel_switched_off() -> None:
    """End the runs and spot checks that their schedule no longer wants."""
    live, is_off = Task.objects.live().exclude(kind=Task.Kind.REVIEW), Q(product__schedule__enabled=False)
    crawls = Q(is_off, kind=Task.Kind.CRAWL, trigger=Task.Trigger.CRON)
    spot_checks = Q(is_off | Q(product__schedule__spot_checks=False), trigger=Task.Trigger.SPOT)
    for task in live.filter(crawls | spot_checks):
        if task.trigger == Task.Trigger.SPOT:
            cancel(task, Message("Spot checks were switched off."))
        else:
            cancel(task, Message("Automatic runs were switched off."))
