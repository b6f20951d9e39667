"""From a name and an address to a running crawl."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from knugi.crawl.runs import start_run
from knugi.messages import Message, Refusal
from knugi.models import AppSettings, Product, Task, exclusive
from knugi.models.fields import as_validation_error
from knugi.net.urls import origin_of
from knugi.products import add_product
from knugi.sources.addresses import check_source, is_web, names_document
from knugi.sources.syncing import keep_source, start_sync

# Somebody is watching, so the first reading settles for what it finds in this time.
HURRY_SECONDS = 15


def add_site(
    name: str, address: str, days: str | Iterable[int], owner: Any = None, crawl: bool = True
) -> tuple[Product, Task | None]:
    """Add a product that keeps `address` as its source. The task finds its URLs and then starts a first crawl.

    A bad value raises ValidationError and saves nothing.
    """
    with as_validation_error("address"):
        address = address.strip() and check_source(address)
        if address and not is_web(address):
            raise Refusal("Enter a web address, such as https://example.com/sitemap.xml.")
    with exclusive():
        product = add_product(name, days=days, address=f"{origin_of(address)}/" if names_document(address) else address)
        if owner and not owner.is_superuser:
            product.members.add(owner)
        if not address:
            return product, None
        keep_source(product, address)
        return product, start_sync(product, owner=owner, options={"first_crawl": crawl})


def start_first_crawl(task: Task, product: Product, *, hurried: bool) -> int:
    """Call this inside `exclusive()`. A reading that was cut short for it is repeated in full when it is over."""
    run = start_run(product, limit=AppSettings.load().cap, owner=task.owner)
    task.log(Message("The first crawl has started, with %(count)s pages.", count=run.total))
    if hurried:
        task.log(Message("The rest of the source will be read after it."))
        Task.objects.create(
            kind=task.kind,
            product=product,
            owner=task.owner,
            options=task.options | {"first_crawl": False},
            not_before=timezone.now() + timedelta(seconds=(run.total or 0) * run.interval_seconds),
        )
    return run.pk
