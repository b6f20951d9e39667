"""From a name and an address to a running crawl."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from knugi.crawl.runs import start_run
from knugi.db.locking import exclusive
from knugi.messages import Message, Refusal
from knugi.models import AppSettings, Product, Task
from knugi.models.fields import as_validation_error
from knugi.net.urls import origin_of
from knugi.products import add_product, set_schedule
from knugi.sources import importing
from knugi.sources.addresses import check_source, is_web, names_document, with_scheme
from knugi.sources.summary import ImportSummary
from knugi.sources.syncing import keep_source, start_sync
from knugi.tasks.work import Work


def add_site(
    name: str, address: str, days: str | Iterable[int], owner: Any = None, **values: Any
) -> tuple[Product, Task | None]:
    """Add a product that keeps `address` as its source. The task finds its URLs and then starts a first crawl.

    The arguments are those of `save_site`.
    """
    with exclusive():
        product = save_site(name, address, days, owner, **values)
        return product, start_sync(product, owner=owner, options={"first_crawl": True}) if address.strip() else None


def save_site(
    name: str,
    address: str,
    days: str | Iterable[int],
    owner: Any = None,
    *,
    days_are_proposed: bool = False,
    **values: Any,
) -> Product:
    """Add a product whose first crawl goes on in every pass. Nothing is fetched yet.

    `values` are those of `add_product`. A bad value raises ValidationError and saves nothing.
    """
    with as_validation_error("address"):
        address = address.strip() and check_site_address(address)
    is_member = owner and not owner.is_superuser
    if is_member:
        values["confirmed_client"] = ""
    with exclusive():
        product = add_product(
            name, days=days, address=f"{origin_of(address)}/" if names_document(address) else address, **values
        )
        set_schedule(product, in_first_crawl=True, days_are_proposed=days_are_proposed)
        if is_member:
            product.members.add(owner)
        if address:
            keep_source(product, address)
    return product


def check_site_address(address: str) -> str:
    """The form to store of a site's address, or of its sitemap's."""
    if not is_web(with_scheme(address.strip())):
        raise Refusal("Enter a web address, such as https://example.com/sitemap.xml.")
    return check_source(address)


def import_then_crawl(work: Work) -> None:
    """The function of every import. That of a new site goes on to its first crawl, of whatever it could read."""
    try:
        importing.perform(work)
    except Refusal:
        _start_first_crawl(work)
        raise
    _start_first_crawl(work)


def _start_first_crawl(work: Work) -> None:
    """A reading that was cut short for it is repeated in full when it is over."""
    task, outcome = work.task, ImportSummary.of(work.task)
    if not task.options.get("first_crawl") or outcome.run or not (outcome.added or outcome.known or outcome.returned):
        return
    with work.transaction():
        run = start_run(Product.objects.find(task.product_id or 0), limit=AppSettings.load().cap, owner=task.owner)
        task.output["run"] = run.pk
        task.log(Message("The first crawl has started, with %(count)s pages.", count=run.total))
        if outcome.hurried:
            task.log(Message("The rest of the source will be read after it."))
            Task.objects.create(
                kind=task.kind,
                product=run.product,
                owner=task.owner,
                options=task.options | {"first_crawl": False},
                not_before=timezone.now() + timedelta(seconds=(run.total or 0) * run.interval_seconds),
            )
