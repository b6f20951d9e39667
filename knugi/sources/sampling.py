"""Trying a few of the pages that a source no longer lists, so that a sync need not wait for their crawl."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from knugi.audit.thresholds import MISSING_SAMPLE
from knugi.hosts.polite import PoliteFetcher
from knugi.messages import Refusal
from knugi.models import Product
from knugi.sources.retirement import has_moved
from knugi.tasks.work import Work

# A pass waits for the sync, and the pages are fetched at the product's interval.
MAX_SECONDS = 150


@dataclass
class Sample:
    """A page that could not be seen is neither live nor gone."""

    tried: int = 0
    gone: int = 0
    live: list[str] = field(default_factory=list)

    @property
    def mostly_gone(self) -> bool:
        return 2 * self.gone > self.tried


def sample(work: Work, product: Product, urls: Collection[str]) -> Sample:
    """Pages from all over the list, since neighbours tend to share their fate."""
    result, deadline = Sample(), time.monotonic() + MAX_SECONDS
    in_order, size = sorted(urls), min(len(urls), MISSING_SAMPLE)
    chosen = [in_order[place * len(urls) // size] for place in range(size)]
    with PoliteFetcher(work.heartbeat, product, work.sleep) as fetcher:
        for url in chosen[::2] + chosen[1::2]:  # so that half of them already span the list
            work.progress()
            result.tried += 1
            try:
                fetch = fetcher.get_page(url)
            except Refusal:  # the host is down, or has asked for a pause
                pass
            else:
                if has_moved(fetch) or (fetch.final_status in (404, 410) and not fetch.challenge):
                    result.gone += 1
                elif fetch.ok:
                    result.live.append(url)
            if time.monotonic() > deadline:
                break
    return result
