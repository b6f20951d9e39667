"""What the stored figures say of pages: the clicks of each, which bring the most, and which are not watched."""

from collections.abc import Mapping
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from knugi.audit.spelling import page_key
from knugi.db.bulk import batched, update_values
from knugi.db.locking import exclusive
from knugi.findings.severity import reassess
from knugi.models import Page, Product
from knugi.models.search_figures import SearchFigures, SearchPage
from knugi.models.sources import Source
from knugi.net.patterns import Patterns
from knugi.net.urls import names_a_file
from knugi.search_console import thresholds
from knugi.sources.pages import BATCH, add_pages


class _Standing(NamedTuple):
    """The columns of a page that follow from the figures."""

    clicks: int | None = None
    impressions: int | None = None
    key_by_clicks: bool = False
    much_visited: bool = False


def match_new_pages(product: Product) -> None:
    """Give their clicks to the pages that were added since the figures were stored. Most new pages have none."""
    if not (figures := SearchFigures.of(product)):
        return
    if not (new := dict(product.pages.filter(pk__gt=figures.last_page_id).values_list("pk", "url"))):
        return
    new_urls = product.pages.filter(pk__gt=figures.last_page_id).values("url")
    rows = product.search_pages.filter(Q(is_matched=False) | Q(url__in=new_urls)).values_list("url", flat=True)
    if {*map(page_key, new.values())}.intersection(map(page_key, rows)):
        match_pages(product)
    else:
        with exclusive():
            SearchFigures.objects.filter(pk=figures.pk, read_at=figures.read_at).update(last_page_id=max(new))


def match_pages(product: Product) -> None:
    """Bring each page's clicks up to date with the stored figures, and with them its standing."""
    figures = SearchFigures.objects.get(product=product)
    rows = product.pages.order_by("retired", "pk").values_list("pk", "url", "retired", *_Standing._fields)
    pages = [(pk, url, retired, _Standing(*standing)) for pk, url, retired, *standing in rows]
    before = {pk: standing for pk, _, _, standing in pages}
    after, matched = _figures_by_page(product, {url: pk for pk, url, _, _ in pages})
    watched = {pk: after[pk].clicks or 0 for pk, _, retired, _ in pages if pk in after and not retired}
    keys, visited = leading_pages(watched, figures.clicks, figures.days)
    # A page loses its clicks by being broken, which must not make its error count for less.
    broken = before.keys() & product.findings.open_errors().values_list("page", flat=True)
    keys |= {pk for pk in broken if before[pk].key_by_clicks}
    for pk in visited | {pk for pk in broken if before[pk].much_visited}:
        after[pk] = after.get(pk, _Standing())._replace(key_by_clicks=pk in keys, much_visited=True)
    changed = {pk: new for pk, old in before.items() if (new := after.get(pk, _Standing())) != old}
    for batch in batched(changed.items(), BATCH):
        with exclusive():
            update_values(Page, _Standing._fields, [(*standing, pk) for pk, standing in batch])
    with exclusive():
        update_values(SearchPage, ["is_matched"], [(is_matched, pk) for pk, is_matched in matched.items()])
        SearchFigures.objects.filter(product=product).update(last_page_id=max(before, default=0))
    if regraded := [pk for pk, new in changed.items() if new[2:] != before[pk][2:]]:
        reassess(product.findings.filter(page__in=regraded))


def _figures_by_page(product: Product, ids: Mapping[str, int]) -> tuple[dict[int, _Standing], dict[int, bool]]:
    """The figures by the id of their page, and by the id of each row whose `is_matched` changes, its new value.

    An address that is no page's counts for the first page that differs only in its scheme, `www.` or a final slash.
    """
    rows = list(product.search_pages.values_list("pk", "url", "clicks", "impressions", "is_matched"))
    has_strays = any(row[1] not in ids for row in rows)
    alike = {page_key(url): ids[url] for url in reversed(list(ids))} if has_strays else {}
    found: dict[int, _Standing] = {}
    matched = {}
    for pk, url, clicks, impressions, was_matched in rows:
        if page := ids.get(url) or alike.get(page_key(url)):
            so_far = found.get(page, _Standing())
            seen = None if impressions is None else impressions + (so_far.impressions or 0)
            found[page] = _Standing(clicks + (so_far.clicks or 0), seen)
        if bool(page) != was_matched:
            matched[pk] = bool(page)
    return found, matched


def leading_pages(clicks: Mapping[int, int], total: int, days: int | None) -> tuple[set[int], set[int]]:
    """Of pages with these clicks in `days`: the key pages, and those that bring a real share, which include them."""
    scale = max(1, (days or 0) / thresholds.CLICK_DAYS)
    keys, so_far = set(), 0
    for page in sorted(clicks, key=lambda page: (-clicks[page], page))[: thresholds.KEY_PAGES]:
        is_leading = clicks[page] >= total * thresholds.KEY_SHARE or so_far < total * thresholds.LEADING_SHARE
        if is_leading and clicks[page] >= thresholds.KEY_CLICKS * scale:
            keys.add(page)
        so_far += clicks[page]
    least = max(total * thresholds.VISITED_SHARE, thresholds.VISITED_CLICKS * scale)
    return keys, keys | {page for page, count in clicks.items() if count >= least}


def unwatched_pages(product: Product) -> dict[str, int]:
    """The clicks of the site's addresses that have some and are no page of the product, the most first.

    Files are left out, and the product's patterns apply. A page that was retired is not among them.
    """
    is_page = Exists(Page.objects.filter(product=product, url=OuterRef("url")))
    rows = product.search_pages.filter(~is_page, is_matched=False, clicks__gt=0).order_by("-clicks", "url")
    if not (found := dict(rows.values_list("url", "clicks"))):
        return {}
    source = Source.of(product)
    patterns = Patterns(source.include, source.exclude)
    return {url: clicks for url, clicks in found.items() if patterns.allows(url) and not names_a_file(url)}


def add_unwatched_pages(product: Product) -> int:
    """Returns how many were added."""
    added = add_pages(product, unwatched_pages(product))
    match_new_pages(product)
    return added
