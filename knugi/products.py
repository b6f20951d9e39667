"""Adding, scheduling and deleting products, deleting their pages, and the global settings."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from django.utils import timezone
from django.utils.translation import gettext_noop

from knugi.alerts.errors import pass_over_errors
from knugi.audit.codes import About, codes_about
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.store import close
from knugi.history import Values, record, record_pages, values_of
from knugi.links.storing import forget_gains, note_list_changes
from knugi.messages import Message, Refusal
from knugi.models import AppSettings, Facts, Page, Product, Result, Schedule, Task
from knugi.models.alerts import Channel
from knugi.models.comparisons import Staging
from knugi.models.google import GoogleConnection
from knugi.models.jobs import Job
from knugi.sources.syncing import follow_site_address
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
    "spot_checks",
    "browser_check",
    "ask_as_googlebot",
)
_PURGE_BATCH = 500
_PAGE_BATCH = 50


def add_product(name: str, **values: Any) -> Product:
    """`values` are fields of the product or of its schedule. A bad one raises ValidationError and saves nothing."""
    own, of_schedule = _split(values)
    with exclusive():
        product = Product(name=name.strip())
        _assign(product, _with_client_confirmed(own))
        _reschedule(product.schedule, **of_schedule)
        record(product, Message("Added the product"), after=_all_values(product))
    return product


def draft_product(name: str, **values: Any) -> Product:
    """The product that `add_product` would add, with its schedule. It is checked in the same way, and not saved."""
    own, of_schedule = _split(values)
    product = Product(name=name.strip())
    schedule = Schedule(product=product)
    _fill(product, own)
    _fill(schedule, _with_days_read(of_schedule))
    schedule.full_clean(exclude=["product"])
    product.full_clean()
    return product


def change_product(product: Product, **values: Any) -> Message | None:
    """Returns a word for the user about anything else that changed with it.

    A `client` among the values counts as confirmed, so pass it for superusers only.
    """
    own, of_schedule = _split(values)
    with exclusive():
        stored = Product.objects.get(pk=product.pk)
        _assign(product, _with_client_confirmed(own))
        record(product, Message("Changed the product"), values_of(stored), values_of(product))
        if product.alerted_client not in ("", stored.alerted_client):
            _join_client(product, stored)
        set_schedule(product, **of_schedule)
        if (stored.check_links, stored.link_hosts) != (product.check_links, product.link_hosts):
            forget_gains(product.pk)
        if product.render == Product.Render.OFF:
            close(product.findings.filter(page=None, code="render_unavailable"))
        return follow_site_address(product, stored.address)


def _with_client_confirmed(values: dict[str, Any]) -> dict[str, Any]:
    return {"confirmed_client": values["client"]} | values if "client" in values else values


def _join_client(product: Product, before: Product) -> None:
    """The client's channels hear of what happens from now on."""
    if product.client == before.client:
        record(product, Message("Confirmed the client %(client)s", client=product.client))
    if not Channel.objects.listening_to(before).exists():
        pass_over_errors(Product.objects.filter(pk=product.pk))


def _all_values(product: Product) -> Values:
    return values_of(product) | values_of(product.schedule)


@contextmanager
def changing_watched_fields(product: Product) -> Iterator[None]:
    """Records what is done to them inside it."""

    def values() -> Values:
        rows = product.watched_fields.values_list("name", "selector", "attribute")
        lines = [f"{name}: {selector}" + (attribute and f" @{attribute}") for name, selector, attribute in rows]
        return {gettext_noop("watched fields"): lines}

    with exclusive():
        before = values()
        yield
        record(product, Message("Changed the watched fields"), before, values())


def _split(values: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of the product, and those of its schedule."""
    of_schedule = {name: values[name] for name in SCHEDULE_FIELDS if name in values}
    return {name: value for name, value in values.items() if name not in of_schedule}, of_schedule


def set_schedule(product: Product, **values: Any) -> Schedule:
    """Change the given fields and keep the others. `days` may be text, such as `1,15`, `1-7`, `all` or `none`."""
    with exclusive():
        schedule = Schedule.objects.get(product=product)
        before = values_of(schedule)
        had_browser_check = schedule.spot_checks and schedule.browser_check
        _reschedule(schedule, **values)
        if had_browser_check and not (schedule.spot_checks and schedule.browser_check):
            close(product.findings.filter(code__in=codes_about(About.VISIT)))
            product.browser_checks.all().delete()
        record(product, Message("Changed the schedule"), before, values_of(schedule))
    product.schedule = schedule
    return schedule


def _reschedule(schedule: Schedule, /, **values: Any) -> None:
    values = _with_days_read(values)
    if "days" in values:
        values.setdefault("days_are_proposed", False)
    schedule.note_change(values, timezone.now())
    _assign(schedule, values)


def _with_days_read(values: dict[str, Any]) -> dict[str, Any]:
    values = dict(values)
    if (days := values.pop("days", None)) is not None:
        values["days"] = parse_days(days) if isinstance(days, str) else list(days)
    return values


def change_settings(**values: Any) -> AppSettings:
    with exclusive():
        settings = AppSettings.load()
        before = values_of(settings)
        _assign(settings, values)
        record(settings, Message("Changed the global settings"), before, values_of(settings))
    return settings


def _assign(row: Product | Schedule | AppSettings, values: dict[str, Any]) -> None:
    _fill(row, values)
    row.save()


def _fill(row: Product | Schedule | AppSettings, values: dict[str, Any]) -> None:
    known = {field.name for field in row._meta.fields}
    for name, value in values.items():
        if name not in known:
            raise Refusal("There is no setting “%(name)s”.", name=name)
        setattr(row, name, value)


def delete_pages(ids: Iterable[int]) -> None:
    """With their results, findings and changes. In short transactions, so that a live crawl goes on meanwhile."""
    deleted: dict[int, list[str]] = defaultdict(list)
    for batch in batched(ids, _PAGE_BATCH):
        with exclusive():
            pages = Page.objects.filter(pk__in=batch)
            facts = {*pages.values_list("facts", flat=True), *pages.values_list("results__facts", flat=True)}
            for product_id, url in pages.order_by("id").values_list("product", "url"):
                deleted[product_id].append(url)
            note_list_changes(pages.current())
            pages.delete()
            for some in batched(facts):
                Facts.forget(some)
    with exclusive():
        for product in Product.objects.kept().filter(pk__in=deleted):
            urls = deleted[product.pk]
            record_pages(product, Message("Deleted pages: %(count)s", count=len(urls)), urls, len(urls), deleted=True)


def delete_product(product: Product, owner: Any = None) -> Task:
    """The product is gone at once, and its name is free. The task that is returned clears its rows away."""
    with exclusive():
        for task in Task.objects.filter(product=product).live():
            cancel(task)
        record(product, Message("Deleted the product"), _all_values(product))
        for job in Job.objects.following(product):
            Job.objects.filter(pk=job.pk).update(after=None)
            action = Message("The job %(name)s no longer runs after another, whose product was deleted", name=job.name)
            record(job, action, permission="knugi.view_job" if job.is_for_owner else "", reader_id=job.owner_id)
        Product.objects.filter(pk=product.pk).update(deleted=True, name=f"deleted-{uuid4().hex}", secret_value="")
        Staging.objects.filter(product=product).delete()
        GoogleConnection.objects.filter(product=product).delete()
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
