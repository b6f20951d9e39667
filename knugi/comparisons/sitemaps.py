"""What staging's sitemaps would no longer list."""

from collections import Counter
from functools import partial

from knugi.audit import Problem
from knugi.comparisons.fetching import SiteFetcher
from knugi.comparisons.mirror import Mirror
from knugi.hosts.polite import is_in_trouble, unfetched
from knugi.messages import Message, Refusal
from knugi.net.fetch import Fetch
from knugi.net.urls import origin_of, readable, target_of
from knugi.sources.formats import MAX_BYTES, Child, Listed, read_document
from knugi.sources.retirement import are_many

MOST_SITEMAPS = 10


class Sitemaps:
    def __init__(self, mirror: Mirror, production: SiteFetcher, staging: SiteFetcher) -> None:
        self._mirror, self._production, self._staging = mirror, production, staging
        # Why a sitemap could not be seen just now, by production's address of it.
        self.unread: dict[str, Message] = {}
        self.left_out = False

    def loss(self, answering: set[str]) -> Problem | None:
        """Among the compared pages that are `answering` on staging. A staging site without a sitemap has no break."""
        origin = self._mirror.production
        named = self._production.sitemaps_of(origin) or [f"{origin}/sitemap.xml"]
        live = self._listed(self._production, named, Mirror(origin, origin))
        # What production does not show just now may list any page.
        before = answering if isinstance(live, Fetch) else live & answering
        after = self._listed(self._staging, named, self._mirror) if before else set()
        if isinstance(after, Fetch):
            self._note_unread(after)
            return None
        lost = sorted(before - after)
        if not (after and are_many(len(lost), len(before))):
            return None
        if isinstance(live, Fetch):
            self._note_unread(live)
            return None
        values = {"url": lost[0], "count": len(lost)}
        paths = set(map(target_of, lost))
        for other, count in Counter(origin_of(url) for url in after if target_of(url) in paths).most_common(1):
            if are_many(count, len(before)):
                return Problem("source_other_host", "", values | {"origin": readable(other)})
        return Problem("source_lost_pages", "", values)

    def _note_unread(self, fetch: Fetch) -> None:
        self.unread[self._mirror.to_production(fetch.url)] = unfetched(fetch).message

    def _listed(self, fetcher: SiteFetcher, named: list[str], mirror: Mirror) -> set[str] | Fetch:
        """The pages by production's addresses, or the fetch that failed just now. No page, if a sitemap is missing."""
        waiting, pages = list(dict.fromkeys(named)), set()
        for url in waiting:
            if len(waiting) > MOST_SITEMAPS or origin_of(url) != mirror.production:
                self.left_out = True
                return set()
            fetch = fetcher.retried(partial(fetcher.get, mirror.to_staging(url), MAX_BYTES))
            if is_in_trouble(fetch):
                return fetch
            if not fetch.ok:
                return set()
            try:
                for entry in read_document(fetch.body, base=fetch.final_url):
                    if isinstance(entry, Listed):
                        pages.add(mirror.to_production(entry.url))
                    elif isinstance(entry, Child) and len(waiting) <= MOST_SITEMAPS:
                        waiting.append(mirror.to_production(entry.url))
            except Refusal:  # such as the page that a site sends for any address
                return set()
        return pages
