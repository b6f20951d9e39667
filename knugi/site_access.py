"""A site that Knugi could not get into: noticing that, and trying again once the product's settings have changed."""

from typing import Any

from django.db.models import Q, QuerySet

from knugi.crawl.runs import start_run
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Finding, Product, Task
from knugi.models.pages import Outcome
from knugi.models.sources import Source
from knugi.sources.addresses import is_web
from knugi.sources.syncing import start_sync

_UNAUTHORISED, _FORBIDDEN = 401, 403


def failed_for_password(task: Task | None) -> bool:
    return bool(task and task.error and _names_status(Message.load(task.error), _UNAUTHORISED))


def asks_for_password(product: Product) -> bool:
    """By its last import, or by its pages' open findings."""
    return failed_for_password(_last_import(product)) or _refusals(product, _UNAUTHORISED).exists()


def try_again(product: Product, owner: Any, *, afresh: bool = False) -> list[Task]:
    """Queue the import that failed last, and a crawl of the pages that turned Knugi away.

    With `afresh`, other pages may be found now, so a source on the web is read and crawled whatever came of it before.
    """
    may_crawl = owner.has_perm("knugi.add_run")
    with exclusive():
        tasks, address = [], Source.of(product).address
        if afresh and is_web(address):
            return [start_sync(product, owner=owner, options={"first_crawl": may_crawl})]
        if (last := _last_import(product)) and last.state == Task.State.FAILED:
            if last.options.get("sync") and address:
                is_new = not product.tasks.filter(kind=Task.Kind.CRAWL).exists()
                tasks.append(start_sync(product, owner=owner, options={"first_crawl": is_new}))
            elif last.options.get("dry_run") and failed_for_password(last):
                tasks.append(Task.objects.create(kind=last.kind, product=product, owner=owner, options=last.options))
        turned_away = Q(pk__in=_refusals(product, _UNAUTHORISED, _FORBIDDEN).values("page"))
        if product.ignore_robots:
            turned_away |= Q(outcome=Outcome.ROBOTS_BLOCKED)
        if may_crawl and (pages := product.pages.current().filter(turned_away)).exists():
            tasks.append(start_run(product, pages, owner=owner))
        return tasks


def _last_import(product: Product) -> Task | None:
    return product.tasks.filter(kind=Task.Kind.IMPORT).order_by("id").last()


def _refusals(product: Product, *statuses: int) -> QuerySet[Finding]:
    return product.findings.filter(state=Finding.State.OPEN, code="http_error", key__in=map(str, statuses))


def _names_status(message: Message, status: int) -> bool:
    inner = (value for value in message.values.values() if isinstance(value, Message))
    return message.values.get("status") == status or any(_names_status(each, status) for each in inner)
