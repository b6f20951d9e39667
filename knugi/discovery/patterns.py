"""What has come of the addresses that share a pattern. An index finds them by its hash, which each keeps."""

from collections import Counter
from collections.abc import Collection
from hashlib import blake2b
from typing import NamedTuple

from knugi.db.bulk import batched, update_values
from knugi.db.locking import exclusive
from knugi.discovery import thresholds
from knugi.discovery.addresses import Kind, kind_of
from knugi.models import Product

# Unless an address is dated, the rules ask only whether its pattern has up to so many members.
_ENOUGH = max(thresholds.FEW, thresholds.PROBES)


class Members(NamedTuple):
    watched: int
    on_trial: int
    left_out: int
    has_led_on: bool
    # The most pages that have one likeness.
    alike: int


def members_of(product: Product, pattern: str, *, count_all: bool) -> Members:
    """Call `note_patterns` first. Watched pages and addresses that have led on are the first to be counted."""
    hashed = _hash(pattern)
    rows = product.pages.current().filter(pattern=hashed).order_by("on_trial").values_list("on_trial", "likeness")
    pages = list(rows if count_all else rows[:_ENOUGH])
    led_on = list(
        product.left_out.filter(pattern=hashed).order_by("-led_on").values_list("led_on", flat=True)[:_ENOUGH]
    )
    on_trial = sum(is_on_trial for is_on_trial, _ in pages)
    alike = Counter(likeness for _, likeness in pages if likeness is not None)
    return Members(len(pages) - on_trial, on_trial, len(led_on), any(led_on), max(alike.values(), default=0))


def note_patterns(product: Product, *, anew: bool) -> None:
    """Of the pages and left-out addresses that have none yet.

    Or of all `anew`, since a query that was a page's own becomes a filter once the address without it is watched.
    """
    for table in (product.pages.current(), product.left_out.all()):
        for rows in batched(list((table if anew else table.filter(pattern=None)).values_list("pk", "url", "pattern"))):
            kinds = kinds_of(product, [url for _, url, _ in rows])
            if changed := [(now, pk) for pk, url, stored in rows if (now := _hash(kinds[url].pattern)) != stored]:
                with exclusive():
                    update_values(table.model, ["pattern"], changed)


def kinds_of(product: Product, urls: Collection[str]) -> dict[str, Kind]:
    """Of one batch of addresses."""
    bases = {url.partition("?")[0] for url in urls if "?" in url}
    rows = product.pages.filter(url__in=bases).values_list("url", "retired", "on_trial")
    watched = {url for url, retired, on_trial in rows if not (retired or on_trial)}
    return {url: kind_of(url, watched.__contains__) for url in urls}


def _hash(pattern: str) -> int:
    return int.from_bytes(blake2b(pattern.encode(), digest_size=8).digest(), signed=True)
