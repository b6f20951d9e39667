"""Keeping a flood of strange pages out of a sync. What is one is for `tampering/floods.py` to say."""

from knugi.db.bulk import batched
from knugi.hosts.polite import PoliteFetcher
from knugi.links.lookup import page_ids
from knugi.messages import Message
from knugi.models import Product
from knugi.net.urls import origin_of
from knugi.sources.addresses import is_web
from knugi.sources.collector import UrlCollector
from knugi.sources.listed_pages import ListedPages
from knugi.sources.retirement import are_many_of
from knugi.sources.syncing import is_edited_since, readings_of
from knugi.tampering.floods import SOURCE, held_test, without_floods
from knugi.tampering.views import OwnDomains


def hold_back_floods(collector: UrlCollector, listed: ListedPages) -> None:
    """A file is its owner's own work, and spot checks are the one switch for all of this."""
    product, work = listed.source.product, collector.work
    if not (product.schedule.spot_checks and is_web(listed.source.address) and listed.origins):
        return
    new = []
    for urls in batched(found.url for found in collector.found_urls):
        known = page_ids(product.pk, urls)
        new += [url for url in urls if url not in known]
    if are_many_of(len(listed.missing), product.pk):  # the site may have moved, which `other_hosts` judges
        own_domains = OwnDomains(product, min(listed.origins))
        new = [url for url in new if own_domains.has(url) or origin_of(url) in listed.origins]
    if _shows_what_was_there(product):
        new = list(filter(held_test(product), new))
    with PoliteFetcher(work.heartbeat, product, work.sleep) as fetcher:
        held = set(new).difference(
            without_floods(product, fetcher, new, SOURCE, is_whole=not collector.outcome.partial)
        )
    if held:
        collector.found_urls.discard(held)
        collector.note(
            Message(
                "Pages that share nothing with the site were not imported: %(count)s. If they are yours, accept “The "
                "site may have been tampered with” in the inbox, and sync again.",
                count=len(held),
            )
        )


def _shows_what_was_there(product: Product) -> bool:
    """Whether the last reading was cut short, or had another source or other patterns."""
    last = readings_of(product).order_by("pk").last()
    return bool(
        last and last.finished_at and (last.output.get("hurried") or is_edited_since(product, last.finished_at))
    )
