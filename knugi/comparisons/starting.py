"""A product's staging settings, and starting a comparison."""

from typing import Any

from knugi.comparisons.mirror import staging_root
from knugi.db.locking import exclusive
from knugi.history import record, values_of
from knugi.messages import Message, Refusal
from knugi.models import Product, Task
from knugi.models.comparisons import Staging
from knugi.net.urls import normalise

MOST_AT_ONCE = 4
MAX_LIMIT = 1_000_000

_SETTINGS = ("hosts", "ignore_robots", "secret_kind", "secret_name", "secret_value")


class Busy(Refusal):
    """The same request may succeed later."""


def change_staging(product: Product, **values: Any) -> Staging:
    with exclusive():
        staging = Staging.of(product)
        before = values_of(staging)
        for name, value in values.items():
            if name not in _SETTINGS:
                raise Refusal("There is no setting “%(name)s”.", name=name)
            setattr(staging, name, value)
        if not staging.secret_kind:
            staging.secret_name = staging.secret_value = ""
        staging.save()
        record(product, Message("Changed the staging settings"), before, values_of(staging))
    return staging


def start_comparison(
    product: Product,
    address: str,
    *,
    limit: int | None = None,
    ignore_robots: bool = False,
    owner: Any = None,
    trigger: str = Task.Trigger.MANUAL,
) -> Task:
    """Queue it and return at once. Without a `limit` it takes a sample, and with 0 every page."""
    root = staging_root(normalise(address if "://" in address else f"https://{address.strip()}"))
    if limit is not None and (type(limit) is not int or not 0 <= limit <= MAX_LIMIT):
        raise Refusal("The limit must be a whole number from 0 to %(most)s.", most=f"{MAX_LIMIT:,}")
    if ignore_robots and owner and not owner.is_superuser:
        raise Refusal("Only a superuser may have robots.txt ignored.")
    if trigger == Task.Trigger.HOOK and (reason := Staging.of(product).why_unlisted(root)):
        raise Refusal("%(reason)s", reason=reason)
    if not product.pages.current().exists():
        raise Refusal("%(product)s has no pages to compare. Add some URLs first.", product=product.name)
    options = {"address": root, "limit": limit, "ignore_robots": ignore_robots}
    with exclusive():
        if product.tasks.filter(kind=Task.Kind.COMPARE).live().count() >= MOST_AT_ONCE:
            raise Busy("%(count)s comparisons of this product are under way. Try again later.", count=MOST_AT_ONCE)
        return Task.objects.create(
            kind=Task.Kind.COMPARE, product=product, owner=owner, trigger=trigger, options=options
        )
