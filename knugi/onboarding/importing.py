"""Adding the sites of a list as products. The console, the command and the shell all start here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone

from knugi.audit.spelling import same_page, site_of
from knugi.db.locking import exclusive
from knugi.forecast.proposing import propose_days
from knugi.messages import Message, Refusal
from knugi.models import Product, Task
from knugi.net.urls import origin_of, readable, target_of
from knugi.onboarding.adding import check_site_address, save_site
from knugi.onboarding.site_list import ListedSite, read_site_list
from knugi.passes.first_crawls import review_first_crawls
from knugi.products import draft_product
from knugi.sources.addresses import folder_of, is_web, names_document
from knugi.sources.formats import MAX_BYTES
from knugi.sources.formats.entries import Rejected, rejected
from knugi.sources.syncing import start_sync
from knugi.storage import read_bytes
from knugi.timing.days import parse_days
from knugi.workers.foreground import hold, wait, working

# What "Add a product" has ticked.
_CONSOLE_DEFAULTS: dict[str, Any] = {"spot_checks": True, "discover": True}


@dataclass
class NewSite:
    """`product` is a draft until it is added. The `reading` is the task that finds its URLs."""

    row: ListedSite
    address: str
    product: Product
    days_are_proposed: bool
    reading: Task | None = None


@dataclass
class SiteImport:
    """What becomes of each row. A site is `known` by the name of the product that already watches it."""

    new: list[NewSite] = field(default_factory=list)
    known: list[tuple[ListedSite, str]] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)


def plan_import(rows: Sequence[ListedSite | Rejected], owner: Any = None, **values: Any) -> SiteImport:
    """It only reads. `values` are those of `add_product`, for the rows that give none of their own.

    Only superusers and commands set schedules, so the sites of another `owner` get no run days.
    """
    draft_product(uuid4().hex, **{"address": "https://example.com/"} | values)  # a bad value is the fault of no row
    sets_days = owner is None or owner.is_superuser
    plan, watched = SiteImport(), _watched_sites(owner)
    for row in rows:
        if isinstance(row, Rejected):
            plan.rejected.append(row)
            continue
        try:
            address = check_site_address(row.address)
            if name := next((name for site, name in watched if same_page(site, _site_at(address))), None):
                plan.known.append((row, name))
                continue
            site = _draft(row if sets_days else row._replace(days="none"), address, values)
            if any(other.product.name == site.product.name for other in plan.new):
                raise Refusal("Another row has the same name.")
        except Refusal as refusal:
            plan.rejected.append(_rejected(row, refusal.message))
        except ValidationError as error:
            plan.rejected.append(_rejected(row, _in_words(error)))
        else:
            plan.new.append(site)
            watched.append((_site_at(address), site.product.name))
    wanting = [site.product.schedule for site in plan.new if site.days_are_proposed]
    given = [site.product.schedule for site in plan.new if not site.days_are_proposed]
    for schedule, days in zip(wanting, propose_days(wanting, timezone.now(), beside=given), strict=True):
        schedule.days = days
    return plan


def import_sites(rows: Sequence[ListedSite | Rejected], owner: Any = None, **values: Any) -> SiteImport:
    """Add what `plan_import` finds, and queue the reading of each site's URLs. Passes crawl them, under the cap."""
    plan = plan_import(rows, owner, **values)
    for site in list(plan.new):
        draft = site.product
        own = values | {"days": draft.schedule.days, "client": draft.client}
        try:
            with exclusive():
                site.product = save_site(
                    draft.name, site.address, owner=owner, days_are_proposed=site.days_are_proposed, **own
                )
                today = site.product.schedule.today(timezone.now())
                site.reading = start_sync(site.product, owner=owner, options={"day": today.isoformat()})
        except ValidationError as error:  # another import has taken its name meanwhile
            plan.new.remove(site)
            plan.rejected.append(_rejected(site.row, _in_words(error)))
    return plan


def import_products(file: str | Path, *, encoding: str = "", dry_run: bool = False, **values: Any) -> SiteImport:
    """Add the sites that a file lists, and return when their URLs have been read. Passes then crawl them.

    `values` are those of `add_product`. Spot checks and discovery are on unless they say otherwise.
    """
    rows = read_site_list(read_bytes(str(file), settings.DATA_DIR, limit=MAX_BYTES), encoding)
    plan = (plan_import if dry_run else import_sites)(rows, **_CONSOLE_DEFAULTS | values)
    if plan.new and not dry_run:
        _read_new_sites(plan)
    return plan


def _read_new_sites(plan: SiteImport) -> None:
    """Find their URLs here and now, and fit their proposed days to their sizes."""
    readings = Task.objects.filter(pk__in=[site.reading.pk for site in plan.new if site.reading])
    with working() as worker:
        wait(worker, lambda: not hold(worker, readings), readings)
    review_first_crawls(timezone.now())
    for site in plan.new:
        site.product = Product.objects.find(site.product)
        site.reading = readings.get(product=site.product)


def _draft(row: ListedSite, address: str, values: dict[str, Any]) -> NewSite:
    own: dict[str, Any] = {"client": row.client} if row.client else {}
    if row.days:
        own["days"] = parse_days(row.days)
    site = readable(_site_at(address))
    name = row.name or (site_of(site) + target_of(site)).rstrip("/")[:100]
    product = draft_product(name, **{"address": address} | values | own)
    return NewSite(row, address, product, (values | own).get("days") is None)


def _site_at(address: str) -> str:
    """A sitemap stands for the folder that it is in."""
    return origin_of(address) + folder_of(address) if names_document(address) else address


def _watched_sites(owner: Any) -> list[tuple[str, str]]:
    """Each with its product's name. A member learns nothing of the products of others."""
    products = Product.objects.visible_to(owner) if owner else Product.objects.kept()
    rows = products.values_list("name", "address", "source__address")
    return [(_site_at(each), name) for name, *addresses in rows for each in addresses if each and is_web(each)]


def _rejected(row: ListedSite, reason: Message) -> Rejected:
    return rejected(row.line, ", ".join(filter(None, row[1:])), reason)


def _in_words(error: ValidationError) -> Message:
    return Message("%(reason)s", reason=" ".join(error.messages))
