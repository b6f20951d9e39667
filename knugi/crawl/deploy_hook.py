"""The deploy hook: a token per product, and the crawl that a call starts."""

import hmac
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from knugi.crawl.due import longest_unchecked
from knugi.crawl.queue import enqueue
from knugi.crawl.runs import chosen_pages, start_run
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.history import record
from knugi.messages import Message, Refusal
from knugi.models import AppSettings, Product, Run, Task
from knugi.models.api_access import DeployHook, hash_of, new_secret
from knugi.net.urls import normalise
from knugi.redirects.maps import check_after_deploy

MAX_URLS = 10_000


class Call(NamedTuple):
    run: Run
    joined: bool
    # What was named but is no page of the product.
    ignored: list[str]


def hook_url(product: Product) -> str:
    return settings.CONSOLE_URL + reverse("deploy_hook", args=[product.pk])


def issue_token(product: Product) -> str:
    """A new token, which replaces any earlier one. Only its hash is kept."""
    token = new_secret()
    fresh = {"token_hash": hash_of(token), "created_at": timezone.now(), "last_used_at": None}
    with exclusive():
        hook, is_first = DeployHook.objects.update_or_create(product=product, defaults=fresh)
        made, replaced = Message("Made a token for the deploy hook"), Message("Replaced the deploy hook’s token")
        record(hook, made if is_first else replaced)
    return token


def revoke_token(product: Product) -> bool:
    """False when there was none."""
    with exclusive():
        if hook := DeployHook.objects.filter(product=product).first():
            record(hook, Message("Revoked the deploy hook’s token"))
            hook.delete()
    return hook is not None


def product_for(product_id: int, token: str) -> Product | None:
    """The product, if this is its token."""
    hook = DeployHook.objects.filter(product=product_id, product__deleted=False).select_related("product").first()
    matches = hmac.compare_digest(hash_of(token), hook.token_hash if hook else "")
    return hook.product if hook and matches else None


def note_use(product: Product) -> None:
    with exclusive():
        DeployHook.objects.filter(product=product).update(last_used_at=timezone.now())


def call_hook(product: Product, urls: Sequence[str] = ()) -> Call:
    """Queue the named pages, or else the longest unchecked up to the cap, and a check of the kept redirect map.

    A run that has started may have read a page before this deploy, so only one that has not is joined.
    """
    named, ignored = _look_up(product, urls)
    if urls and not named:
        raise Refusal("None of these URLs is a page of %(product)s.", product=product.name)
    pages, limit = (named, None) if urls else (None, AppSettings.load().cap)
    with exclusive():
        note_use(product)
        run = Run.objects.filter(product=product, trigger=Task.Trigger.HOOK, state=Task.State.QUEUED).first()
        joined = run is not None
        if run is None:
            run = start_run(product, pages, limit=limit, trigger=Task.Trigger.HOOK)
        else:
            for some in chosen_pages(product, pages):
                enqueue(run, some.filter(pk__in=longest_unchecked(some)[:limit]).exclude(queued__run=run))
        if product.redirect_maps.filter(is_kept=True).exists():
            check_after_deploy(product, names_pages=bool(urls), trigger=Task.Trigger.HOOK)
    return Call(run, joined, ignored)


def _look_up(product: Product, urls: Sequence[str]) -> tuple[list[int], list[str]]:
    """A deploy also touches files that Knugi does not watch, so those cost the others nothing."""
    if len(urls) > MAX_URLS:
        raise Refusal("A call may name at most %(most)s URLs.", most=MAX_URLS)
    # A product that was filled from a list has no site address.
    site = product.address or product.pages.current().order_by("id").values_list("url", flat=True).first()
    spelt: dict[str, str] = {}
    for url in urls:
        with suppress(Refusal):
            spelt[url] = normalise(url, site)
    found: dict[str, int] = {}
    for batch in batched(spelt.values()):
        found.update(product.pages.current().filter(url__in=batch).values_list("url", "pk"))
    return list(found.values()), [url for url in urls if spelt.get(url) not in found]
