"""What staging's sitemaps would no longer list."""

from collections import Counter
from contextlib import suppress

from knugi.audit import Problem
from knugi.comparisons.fetching import SiteFetcher
from knugi.comparisons.mirror import Mirror
from knugi.messages import Refusal
from knugi.net.urls import normalise, origin_of, readable, target_of
from knugi.sources.formats import MAX_BYTES, Child, Listed, read_document
from knugi.sources.listed_pages import are_many

MOST_SITEMAPS = 10


def sitemap_break(production: SiteFetcher, staging: SiteFetcher, mirror: Mirror, answering: set[str]) -> Problem | None:
    """Among the compared pages that are `answering` on staging. A staging site without a sitemap has no break."""
    named = []
    for line in production.robots_of(mirror.production).sitemaps:
        with suppress(Refusal):
            named.append(normalise(line, f"{mirror.production}/"))
    named = named or [f"{mirror.production}/sitemap.xml"]
    before = _listed(production, named, Mirror(mirror.production, mirror.production)) & answering
    after = _listed(staging, named, mirror) if before else set()
    lost = sorted(before - after)
    if not (after and are_many(len(lost), len(before))):
        return None
    values = {"url": lost[0], "count": len(lost)}
    paths = set(map(target_of, lost))
    for origin, count in Counter(origin_of(url) for url in after if target_of(url) in paths).most_common(1):
        if are_many(count, len(before)):
            return Problem("source_other_host", "", values | {"origin": readable(origin)})
    return Problem("source_lost_pages", "", values)


def _listed(fetcher: SiteFetcher, named: list[str], mirror: Mirror) -> set[str]:
    """With production's addresses. It is empty unless the site's own sitemaps could all be read."""
    waiting, pages = list(dict.fromkeys(named)), set()
    try:
        for url in waiting:
            if len(waiting) > MOST_SITEMAPS or origin_of(url) != mirror.production:
                return set()
            if not (fetch := fetcher.get(mirror.to_staging(url), MAX_BYTES)).ok:
                return set()
            for entry in read_document(fetch.body, base=fetch.final_url):
                if isinstance(entry, Listed):
                    pages.add(mirror.to_production(entry.url))
                elif isinstance(entry, Child) and len(waiting) <= MOST_SITEMAPS:
                    waiting.append(mirror.to_production(entry.url))
    except Refusal:
        return set()
    return pages
