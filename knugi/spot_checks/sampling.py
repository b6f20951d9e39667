"""Choosing the pages of one spot check. No query reads all the pages of a product."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Case, OuterRef, QuerySet, Subquery, When, Window
from django.db.models.functions import Coalesce, RowNumber

from knugi.crawl.due import longest_unchecked
from knugi.iterables import interleave
from knugi.models import Finding, Page, PageGroup, Product
from knugi.net.urls import FRONT_PAGES, origin_of
from knugi.spot_checks.limits import SAMPLE_REQUESTS, turns_at
from knugi.timing.shares import HOUR

# A page that redirects is reckoned at two hops.
_REDIRECT_REQUESTS = 3
# With fewer turns than this, even the front page has to wait for its own.
_TURNS_WITH_FRONT_PAGE = 4


class SpotSample(NamedTuple):
    """`origin` is the site's, and `wait` the seconds between two of its pages. `last_group` is that of `SpotState`."""

    page_ids: list[int]
    origin: str
    wait: float
    last_group: int


class _Candidate(NamedTuple):
    pk: int
    url: str
    checked_at: datetime | None
    redirect: str | None
    crawl_delay: float


def watched_pages() -> QuerySet[Page]:
    return Page.objects.current()


def open_breaks() -> QuerySet[Finding]:
    return Finding.objects.open_errors().filter(from_first_crawl=False)


def choose_samples(products: Sequence[Product], now: datetime) -> dict[int, SpotSample]:
    """By product id. Each product needs its `schedule` and `spot_state` loaded, and one without pages gets none."""
    ids = [product.pk for product in products]
    rechecks, groups = _rechecks(ids), _group_pages(ids)
    return {
        product.pk: _choose(product, rechecks[product.pk], groups[product.pk], int(now.timestamp() // HOUR))
        for product in products
        if groups[product.pk]
    }


def _rechecks(products: list[int]) -> dict[int, dict[int, int | None]]:
    """One page of each open break, and of each group that it is widespread in.

    By product and page, it gives that group, or None if the break is not widespread.
    """
    breaks: Any = open_breaks().filter(product__in=products, page__retired=False)
    breaks = breaks.annotate(broken_group=Case(When(widespread=True, then=Coalesce("page__group", 0))))
    place = Window(RowNumber(), partition_by=["product", "code", "key", "broken_group"], order_by="page__checked_at")
    firsts = breaks.alias(place=place).filter(place=1).order_by("page__checked_at")
    pages: dict[int, dict[int, int | None]] = {product: {} for product in products}
    for product, page, group in firsts.values_list("product", "page", "broken_group"):
        if len(pages[product]) < SAMPLE_REQUESTS and pages[product].get(page) is None:
            pages[product][page] = group
    return pages


def _group_pages(products: list[int]) -> dict[int, dict[int, int]]:
    """The next page of each group, by the group's id. The pages without a group count as the group 0."""
    in_group = watched_pages().filter(group=OuterRef("pk"))
    in_none = watched_pages().filter(product=OuterRef("pk"), group=None)
    grouped = PageGroup.objects.filter(product__in=products).values_list("product", "pk", _next_of(in_group))
    ungrouped = Product.objects.filter(pk__in=products).values_list("pk", _next_of(in_none))
    pages: dict[int, dict[int, int]] = {product: {0: page} if page else {} for product, page in ungrouped}
    for product, group, page in grouped:
        if page:
            pages[product][group] = page
    return pages


def _next_of(pages: QuerySet[Page]) -> Coalesce:
    """The longest unchecked. A page that was indexable comes first, since it has the most to lose."""
    sound = pages.filter(verdict="indexable", checked_at__isnull=False).order_by("checked_at", "id")
    return Coalesce(Subquery(sound.values("pk")[:1]), Subquery(longest_unchecked(pages).values("pk")[:1]))


def _choose(product: Product, rechecks: dict[int, int | None], groups: dict[int, int], hour: int) -> SpotSample:
    """Key pages, open breaks and groups get a place in turn, until the budget is spent."""
    last_group = product.spot_state.last_group
    # A broken group is looked at through a page that is known to be broken, so that its count does not creep up.
    waiting = sorted(groups.keys() - rechecks.values(), key=lambda group: (group <= last_group, group))
    group_of = {groups[group]: group for group in waiting[:SAMPLE_REQUESTS]}
    known = {page.pk: page for page in _read(Page.objects.filter(pk__in=[*rechecks, *group_of]))}
    origins = [origin_of(page.url) for page in known.values()]
    origin = _site_origin(product, origins)
    fronts = _read(watched_pages().filter(product=product, url__in=_front_urls(product, {origin, *origins})))
    marked = _read(longest_unchecked(watched_pages().filter(product=product, marked_as_key=True))[:SAMPLE_REQUESTS])
    wait = max([product.schedule.interval_seconds, *(page.crawl_delay for page in (*known.values(), *fronts))])
    turns = min(turns_at(wait).sample, product.spot_state.most_pages or SAMPLE_REQUESTS)

    keys = sorted({*fronts, *marked}, key=lambda page: (page.checked_at is not None, page.checked_at, page.pk))
    kinds = [keys, *([known[pk] for pk in ids if pk in known] for ids in (rechecks, group_of))]
    kinds = [kind for kind in kinds if kind]
    first = hour % (len(kinds) or 1)
    in_turn = interleave(*kinds[first:], *kinds[:first])
    always = [page for page in fronts if origin_of(page.url) == origin and turns >= _TURNS_WITH_FRONT_PAGE]
    chosen = _affordable(dict.fromkeys([*always, *in_turn]), turns)
    for page, group in group_of.items():
        if page not in chosen:
            break
        last_group = group
    return SpotSample(chosen, origin, wait, last_group)


def _read(pages: QuerySet[Page]) -> list[_Candidate]:
    return [
        _Candidate(*row)
        for row in pages.values_list("pk", "url", "checked_at", "memory__redirect", "host__crawl_delay")
    ]


def _site_origin(product: Product, sampled: list[str]) -> str:
    """That of the site address if any page is there, and otherwise that of the product's first page."""
    if product.address and origin_of(product.address) in sampled:
        return origin_of(product.address)
    pages = product.pages.order_by("pk").current()
    if product.address and pages.filter(url__startswith=f"{origin_of(product.address)}/").exists():
        return origin_of(product.address)
    return origin_of(pages.values_list("url", flat=True).first() or "")


def _front_urls(product: Product, origins: Iterable[str]) -> list[str]:
    return [product.address, *(origin + path for origin in origins for path in FRONT_PAGES)]


def _affordable(pages: Iterable[_Candidate], turns: int) -> list[int]:
    chosen: list[int] = []
    origins, requests = set(), 0
    for page in pages:
        origins.add(origin_of(page.url))  # each has a robots.txt
        requests += _REDIRECT_REQUESTS if page.redirect else 1
        if len(chosen) == turns or requests + len(origins) > SAMPLE_REQUESTS:
            break
        chosen.append(page.pk)
    return chosen
