"""Adding, scheduling and deleting products, deleting their pages, and the global settings."""

from collections.abc import Iterable
from copy import copy
from typing import Any
from uuid import uuid4

from django.utils import timezone

from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.history import log_values
from knugi.messages import Refusal
from knugi.models import AppSettings, Facts, Page, Product, Result, Schedule, Task
from knugi.tasks.ending import cancel
from knugi.tasks.work import Work
from knugi.timing.days import parse_days

SCHEDULE_FIELDS = (
    "enabled",
    "days",
    "interval_seconds",
    "timezone",
    "priority",
    "retries",
    "hours_from",
    "hours_until",
)
_WHEN = ("enabled", "days", "timezone", "hours_from", "hours_until")
_PURGE_BATCH = 500
_PAGE_BATCH = 50


def add_product(name: str, **values: Any) -> Product:
    """`values` are fields of the product or of its schedule. A bad one raises ValidationError and saves nothing."""
    own, of_schedule = _split(values)
    with exclusive():
        product = Product(name=name.strip())
        _assign(product, own)
        _reschedule(product.schedule, **of_schedule)
    return product


def change_product(product: Product, *, by: Any = None, **values: Any) -> None:
    """`by` is the user whom the history names, here and below. Without one it names the command or the shell."""
    own, of_schedule = _split(values)
    with exclusive():
        before = Product.objects.get(pk=product.pk)
        _assign(product, own)
        log_values(by, product, before, product, own.keys() - {"secret_name", "secret_value"})
        set_schedule(product, by=by, **of_schedule)


def _split(values: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of the product, and those of its schedule."""
    of_schedule = {name: values[name] for name in SCHEDULE_FIELDS if name in values}
    return {name: value for name, value in values.items() if name not in of_schedule}, of_schedule


def set_schedule(product: Product, *, by: Any = None, **values: Any) -> Schedule:
    """Change the given fields and keep the others. `days` may be text, such as `1,15`, `1-7`, `all` or `none`."""
    with exclusive():
        schedule = Schedule.objects.get(product=product)
        before = copy(schedule)
        _reschedule(schedule, **values)
        log_values(by, product, before, schedule, SCHEDULE_FIELDS)
    product.schedule = schedule
    return schedule


def _reschedule(schedule: Schedule, /, days: str | Iterable[int] | None = None, **values: Any) -> None:
    if days is not None:
        values["days"] = parse_days(days) if isinstance(days, str) else list(days)
    if any(values.get(name, (now := getattr(schedule, name))) != now for name in _WHEN):
        values["changed_at"] = timezone.now()
    _assign(schedule, values)


def change_settings(*, by: Any = None, **values: Any) -> AppSettings:
    with exclusive():
        settings = AppSettings.load()
        before = copy(settings)
        _assign(settings, values)
        log_values(by, settings, before, settings, values)
    return settings


def _assign(row: Product | Schedule | AppSettings, values: dict[str, Any]) -> None:
    known = {field.name for field in row._meta.fields}
    for name, value in values.items():
        if name not in known:
            raise Refusal("There is no setting “%(name)s”.", name=name)
        setattr(row, name, value)
    row.save()


def delete_pages(ids: Iterable[int]) -> None:
    """With their results, findings and changes. In short transactions, so that a live crawl goes on meanwhile."""
    for batch in batched(ids, _PAGE_BATCH):
        with exclusive():
            pages = Page.objects.filter(pk__in=batch)
            facts = {*pages.values_list("facts", flat=True), *pages.values_list("results__facts", flat=True)}
            pages.delete()
            for some in batched(facts):
                Facts.forget(some)


def delete_product(product: Product, owner: Any = None) -> Task:
    """The product is gone at once, and its name is free. The task that is returned clears its rows away."""
    with exclusive():
        for task in Task.objects.filter(product=product).live():
            cancel(task)
        Product.objects.filter(pk=product.pk).update(deleted=True, name=f"deleted-{uuid4().hex}", secret_value="")
        options = {"product_id": product.pk, "name": product.name}
        return Task.objects.create(kind=Task.Kind.PURGE, owner=owner, options=options, retries=3)


def purge(work: Work) -> None:
    """In batches, so that crawls and the console go on meanwhile."""
    product_id = work.task.options["product_id"]
    for model in (Result, Page):
        rows = model.objects.filter(product=product_id)
        while batch := dict(rows.values_list("pk", "facts")[:_PURGE_BATCH]):
            with work.transaction():
                model.objects.filter(pk__in=batch).delete()
                Facts.forget(batch.values())
                work.task.done += len(batch)
            work.sleep(0.02)
    with work.transaction():
        Product.objects.filter(pk=product_id).delete()
