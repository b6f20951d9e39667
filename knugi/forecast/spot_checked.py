"""Where the pages that a product's spot checks choose from stand in the order of crawling."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from django.db.models import Case, Q, QuerySet, Value, When

from knugi.crawl.due import longest_unchecked
from knugi.forecast.simulation.backlog import CrawlOrder
from knugi.models import Page, Product, SpotState
from knugi.models.pages import CHOSEN_AS_KEY
from knugi.spot_checks.limits import sample_size
from knugi.spot_checks.sampling import front_pages, site_origin

# Of each group, a check takes the first of the other three kinds that it has.
_KEY, _INDEXABLE, _NEW, _OTHER = range(4)


def read_orders(product: Product, state: SpotState, wait: float, wanted: Q | None) -> dict[int | None, CrawlOrder]:
    """By host. `wait` is the seconds between two pages. Of an incremental product, only the `wanted` pages count."""
    pages = product.pages.current()
    places: defaultdict[tuple[int, int | None, int], list[int]] = defaultdict(list)
    sizes: Counter[int] = Counter()
    for row in _rows(product, pages.filter(wanted) if wanted else pages):
        places[row].append(sizes[row[0]])
        sizes[row[0]] += 1

    keys: defaultdict[int, list[int]] = defaultdict(list)  # by host
    groups: dict[int, tuple[int, list[int]]] = {}  # each with its host
    for (host, group, kind), some in sorted(places.items(), key=lambda each: (each[0][2], -len(each[1]))):
        if kind == _KEY:
            keys[host] += some
        elif (group or 0) not in groups:
            # Once a check has seen one of a group's new pages, the next ones keep to that.
            groups[group or 0] = host, some[-1:] if kind == _NEW else some
    if wanted:  # the longest unchecked pages of such a group need not be due
        for group in pages.exclude(wanted).values_list("group", flat=True).distinct():
            groups[group or 0] = next(iter(sizes), 0), []

    # Key pages and groups take turns when they do not all fit.
    size, key_count = sample_size(wait, state.most_pages), sum(map(len, keys.values()))
    for_keys = min(key_count, max(size - len(groups), math.ceil(size / 2)))
    for_groups = min(len(groups), size - for_keys)
    in_turn = [groups[pk] for pk in sorted(groups, key=lambda pk: (pk <= state.last_group, pk))]
    orders: dict[int | None, CrawlOrder] = {}
    for host, count in sizes.items():
        own = [some for on_host, some in in_turn if on_host == host]
        key_share = for_keys * len(keys[host]) // (key_count or 1)
        group_share = for_groups * len(own) // (len(groups) or 1)
        orders[host] = CrawlOrder(count, sorted(keys[host]), own, key_share, group_share)
    return orders


def _rows(product: Product, pages: QuerySet[Page]) -> Iterator[tuple[int, int | None, int]]:
    """Each page's host, group and kind, in the order of crawling."""
    fronts = list(front_pages(product, filter(None, [site_origin(product)])).values_list("pk", flat=True))
    kind = Case(
        When(CHOSEN_AS_KEY | Q(pk__in=fronts), then=Value(_KEY)),
        When(checked_at=None, then=Value(_NEW)),
        When(verdict="indexable", then=Value(_INDEXABLE)),
        default=Value(_OTHER),
    )
    return longest_unchecked(pages).values_list("host", "group", kind).iterator()
