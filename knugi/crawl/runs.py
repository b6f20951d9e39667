"""Starting and finishing runs."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from knugi.crawl.due import Candidate, all_of, in_order
from knugi.crawl.queue import enqueue
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.site_checks import check_site
from knugi.messages import Message, Refusal
from knugi.models import Page, Product, QueuedPage, Run, Schedule, Task
from knugi.models.schedules import MAX_INTERVAL
from knugi.net.urls import normalise, readable
from knugi.tasks.ending import cancel, finish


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
    with exclusive():
        run = new_run(Schedule.objects.get(product=product), **fields)
        if not enqueue(run, islice(candidates(product, pages), limit)):
            raise Refusal("%(product)s has no pages to crawl. Add some URLs first.", product=product.name)
    return run


def candidates(product: Product, pages: QuerySet[Page] | Iterable[int] | None) -> Iterable[Candidate]:
    own = Page.objects.filter(product=product)
    if pages is None:
        return in_order(all_of(own.current()))
    if isinstance(pages, QuerySet):
        return in_order(all_of(own.filter(Q(pk__in=pages))))
    return chain.from_iterable(in_order(all_of(own.filter(pk__in=ids))) for ids in batched(dict.fromkeys(pages)))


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


def settle_runs() -> None:
    """End the runs that have no page left, and those of a schedule that was switched off."""
    live = Run.objects.live()
    for run in live.filter(trigger=Task.Trigger.CRON, product__schedule__enabled=False):
        cancel(run, Message("Automatic runs were switched off."))
    emptied = live.exclude(Exists(QueuedPage.objects.filter(run=OuterRef("pk"))))
    for run in emptied:
        check_site(run)
        with exclusive():
            if emptied.filter(pk=run.pk).exists():
                finish(run, Task.State.SUCCEEDED)
