"""Which pages a comparison takes, and in which order."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple
from zlib import crc32

from knugi.audit.thresholds import FOLLOW_UP_PAGES
from knugi.groups.placing import Placed, place
from knugi.iterables import interleave
from knugi.models import Page, Product
from knugi.net.urls import origin_of, readable, target_of

DEFAULT_PAGES = 100
# The further pages of all the groups in which the first round found something.
MOST_FOLLOW_UP = 40


class SampledPage(NamedTuple):
    url: str
    group: int | None
    is_key: bool


class ComparisonSample:
    """Of the pages at the product's main `origin`. It is the same each time, so that a fix can be seen to work."""

    def __init__(self, product: Product, limit: int | None) -> None:
        listed = list(
            product.pages.current().only("product", "url", "group", "marked_as_key", "key_by_clicks", "is_sorted")
        )
        origins = Counter(origin_of(page.url) for page in listed)
        self.origin = origin_of(product.address)
        if origins and self.origin not in origins:
            self.origin = origins.most_common(1)[0][0]
        pages = [page for page in listed if origin_of(page.url) == self.origin]
        self.elsewhere = len(listed) - len(pages)
        self.names = {group.pk: str(group) for group in product.page_groups.all()}
        self._group_the_unsorted([page for page in pages if not page.is_sorted])
        self.pages = _in_turns([SampledPage(page.url, page.group_id, page.is_key) for page in pages])
        self.sizes = Counter(page.group for page in self.pages)
        self._may_follow_up = limit is None
        if limit is None:
            limit = max(DEFAULT_PAGES, sum(page.is_key for page in self.pages) + len(self.sizes))
        self.first = self.pages[: limit or None]

    def follow_up(self, groups: Collection[int | None]) -> list[SampledPage]:
        """More pages of these groups, since one or two cannot tell a template's fault from a page's."""
        taken, more = Counter(page.group for page in self.first), []
        for page in self.pages[len(self.first) :] if self._may_follow_up else ():
            if page.group in groups and taken[page.group] < FOLLOW_UP_PAGES:
                taken[page.group] += 1
                more.append(page)
        return more[:MOST_FOLLOW_UP]

    def _group_the_unsorted(self, pages: list[Page]) -> None:
        """By their addresses, as their first crawl would. These groups are not stored, and have ids below 0."""
        placed = [Placed(readable(target_of(page.url))) for page in pages]
        place(placed, ())
        ids = {name: pk for pk, name in self.names.items()}
        for page, template in zip(pages, (each.template for each in placed), strict=True):
            page.group_id = ids.setdefault(template.pattern, -1 - len(ids)) if template else None
        self.names |= {pk: name for name, pk in ids.items()}


def _in_turns(pages: list[SampledPage]) -> list[SampledPage]:
    """The key pages, and then one of each group after the other. A hash spreads them over the group."""
    groups = defaultdict(list)
    for page in sorted(pages, key=lambda page: crc32(target_of(page.url).encode())):
        if not page.is_key:
            groups[page.group].append(page)
    keys = sorted((page for page in pages if page.is_key), key=lambda page: len(page.url))
    return [*keys, *interleave(*groups.values())]
