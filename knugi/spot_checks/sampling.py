"""Choosing the pages of one spot check. No query reads all the pages of a product."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Case, Exists, OuterRef, QuerySet, Subquery, Value, When, Window
from django.db.models.functions import Coalesce, RowNumber

from knugi.audit.codes import About, codes_about
from knugi.crawl.due import longest_unchecked
from knugi.iterables import interleave
from knugi.models import Finding, Page, Product, QueuedPage, SpotState, Task
from knugi.models.pages import CHOSEN_AS_KEY
from knugi.net.urls import FRONT_PAGES, origin_of
from knugi.spot_checks.limits import SAMPLE_REQUESTS, sample_size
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


def open_breaks() -> QuerySet[Finding]:
    """The open errors that are regressions, and that a crawl can find mended."""
    return Finding.objects.open_errors().filter(from_first_crawl=False).exclude(code__in=codes_about(About.GOOGLE))


def choose_sample(product: Product, now: datetime) -> SpotSample | None:
    """Key pages, open breaks and groups get a place in turn, until the budget is spent. None if it has no pages."""
    if not (origin := site_origin(product)):
        return None
    state = SpotState.objects.filter(product=product).first() or SpotState()
    fronts = _read(front_pages(product, [origin]))
    always, last_group = [page for page in fronts if origin_of(page.url) == origin], state.last_group

    rechecks, groups = _rechecks(product), _group_pages(product, [page.pk for page in fronts])
    # A broken group is looked at through a page that is known to be broken, so that its count does not creep up.
    waiting = sorted(groups.keys() - rechecks.values(), key=lambda group: (group <= last_group, group))
    group_of = {groups[group]: group for group in waiting[:SAMPLE_REQUESTS]}
    known = {page.pk: page for page in _read(Page.objects.filter(pk__in=[*rechecks, *group_of]))}
    if other_origins := {origin_of(page.url) for page in known.values()} - {origin}:
        fronts += _read(front_pages(product, other_origins))
    marked = _read(longest_unchecked(Page.objects.current().filter(CHOSEN_AS_KEY, product=product))[:SAMPLE_REQUESTS])
    keys = sorted({*fronts, *marked}, key=lambda page: (page.checked_at is not None, page.checked_at, page.pk))

    wait = max([product.schedule.interval_seconds, *(page.crawl_delay for page in (*known.values(), *keys))])
    turns = sample_size(wait, state.most_pages)
    kinds = [keys, *([known[pk] for pk in ids if pk in known] for ids in (rechecks, group_of))]
    kinds = [kind for kind in kinds if kind]
    first = int(now.timestamp() // HOUR) % (len(kinds) or 1)
    in_turn = interleave(*kinds[first:], *kinds[:first])
    chosen = _affordable(dict.fromkeys([*(always if turns >= _TURNS_WITH_FRONT_PAGE else ()), *in_turn]), turns)
    for page, group in group_of.items():
        if page not in chosen:
            break
        last_group = group
    return SpotSample(chosen, origin, wait, last_group)


def _rechecks(product: Product) -> dict[int, int | None]:
    """One page of each open break, and of each group that it is widespread in.

    By page, it gives that group, or None if the break is not widespread.
    """
    breaks: Any = open_breaks().filter(product=product, page__retired=False)
    breaks = breaks.annotate(broken_group=Case(When(widespread=True, then=Coalesce("page__group", 0))))
    place = Window(RowNumber(), partition_by=["code", "key", "broken_group"], order_by="page__checked_at")
    firsts = breaks.alias(place=place).filter(place=1).order_by("page__checked_at")
    pages: dict[int, int | None] = {}
    for page, group in firsts.values_list("page", "broken_group"):
        if len(pages) < SAMPLE_REQUESTS and pages.get(page) is None:
            pages[page] = group
    return pages


def _group_pages(product: Product, fronts: Collection[int]) -> dict[int, int]:
    """The next page of each group other than its key pages, by the group's id. The pages of no group count as 0."""
    ordinary = Page.objects.current().exclude(CHOSEN_AS_KEY).exclude(pk__in=fronts)
    grouped = product.page_groups.values_list("pk", _next_of(ordinary.filter(group=OuterRef("pk"))))
    ungrouped = _next_of(ordinary.filter(product=product, group=None))
    pages = [*grouped, *Product.objects.filter(pk=product.pk).values_list(Value(0), ungrouped)]
    return {group: page for group, page in pages if page}


def _next_of(pages: QuerySet[Page]) -> Coalesce:
    """The longest unchecked. One that was indexable comes first, since it has the most to lose.

    So does one that no pass has queued, since the others are about to be crawled in any case.
    """
    sound = pages.filter(verdict="indexable", checked_at__isnull=False).order_by("checked_at", "id")
    unqueued = ~Exists(QueuedPage.objects.filter(page=OuterRef("pk"), run__trigger=Task.Trigger.CRON))
    choices = [some for kind in (sound, longest_unchecked(pages)) for some in (kind.filter(unqueued), kind)]
    return Coalesce(*(Subquery(some.values("pk")[:1]) for some in choices))


def _read(pages: QuerySet[Page]) -> list[_Candidate]:
    return [
        _Candidate(*row)
        for row in pages.values_list("pk", "url", "checked_at", "memory__redirect", "host__crawl_delay")
    ]


def site_origin(product: Product) -> str | None:
    """The site address's origin if any page is there, and otherwise that of the product's first page."""
    pages = Page.objects.current().filter(product=product)
    if product.address and pages.filter(url__startswith=f"{origin_of(product.address)}/").exists():
        return origin_of(product.address)
    first = pages.order_by("pk").values_list("url", flat=True).first()
    return first and origin_of(first)


def front_pages(product: Product, origins: Iterable[str]) -> QuerySet[Page]:
    urls = [product.address, *(origin + path for origin in origins for path in FRONT_PAGES)]
    return Page.objects.current().filter(product=product, url__in=urls)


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
