"""Noticing that a source lists another host's addresses in place of the site's. The scheme and port count too."""

from collections import Counter, defaultdict

from knugi.net.urls import origin_of, target_of
from knugi.sources.collector import UrlCollector
from knugi.sources.listed_pages import ListedPages, MissingPage
from knugi.sources.retirement import are_many_of
from knugi.sources.sampling import sample


def replaced_pages(collector: UrlCollector, listed: ListedPages, reported: str) -> dict[str, list[MissingPage]]:
    """By each origin that the source never listed before, the pages that it stands in for though they are not gone.

    `reported` is the origin that an earlier reading found to be such a one, if any.
    """
    product, replaced = listed.source.product, {}
    for origin, pages in _suspects(collector, listed, reported).items():
        seen = sample(collector.work, product, [page.url for page in pages])
        # The source used to list addresses that never worked, and now lists the site's own.
        is_mended = origin == origin_of(product.address) and not seen.live
        if not (seen.mostly_gone or is_mended):
            replaced[origin] = pages
    return replaced


def _suspects(collector: UrlCollector, listed: ListedPages, reported: str) -> dict[str, list[MissingPage]]:
    if not listed.missing:
        return {}
    # Every site has a front page, so that path says nothing.
    by_path = {path: page for page in listed.missing if (path := target_of(page.url)) != "/"}
    same_path: defaultdict[str, list[MissingPage]] = defaultdict(list)
    entries: Counter[str] = Counter()
    for found in collector.found_urls:
        if found.listed_in and (origin := origin_of(found.url)) not in listed.origins:
            entries[origin] += 1
            if page := by_path.get(target_of(found.url)):
                same_path[origin].append(page)
    if same_path or not entries or collector.outcome.partial:
        return same_path
    # A staging site may have other paths too, such as a folder in front of each.
    origin, count = entries.most_common(1)[0]
    lost = [page for page in listed.missing if origin == reported or page.is_new]
    return {origin: lost} if are_many_of(min(count, len(lost)), listed.source.product_id) else {}
