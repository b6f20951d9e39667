"""Adding pages to a product."""

from collections.abc import Iterable

from knugi.hosts.leases import host_ids
from knugi.models import Page, Product, exclusive
from knugi.models.bulk import batched
from knugi.net.urls import host_of, normalise, readable


def add_pages(product: Product, urls: Iterable[str]) -> int:
    """Returns how many were new."""
    added = 0
    for batch in batched(dict.fromkeys(map(normalise, urls))):
        with exclusive():
            known = set(product.pages.filter(url__in=batch).values_list("url", flat=True))
            hosts = host_ids(map(host_of, batch))
            pages = [
                Page(product=product, url=url, host_id=hosts[host_of(url)], decoded_url=_decoded(url))
                for url in batch
                if url not in known
            ]
            added += len(Page.objects.bulk_create(pages))
    return added


def _decoded(url: str) -> str:
    return shown if (shown := readable(url)) != url else ""
