"""Stored site changes, worded and linked, for screens, alerts and reports."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet

from knugi.audit.thresholds import SITE_SHARE
from knugi.console_links import absolute_admin_url, admin_url
from knugi.messages import Message
from knugi.models import Change, Page, Product, SiteChange, SiteChangeItem
from knugi.site_changes import wording
from knugi.site_changes.items import MOVED, Item


class Told(NamedTuple):
    """A site change in words. It happened between `last_good_at` and `seen_at`."""

    id: int
    product_id: int
    seen_at: datetime
    last_good_at: datetime
    pages: int  # of its widest item
    moved: int  # the pages that each have a new address
    headline: Message
    lines: list[Message]
    rank: tuple[int, int]  # the lowest is the most important

    @property
    def url(self) -> str:
        return admin_url("site_change", self.id)

    @property
    def link(self) -> str:
        """For text that is read outside the console."""
        return absolute_admin_url("site_change", self.id)


def item_of(row: SiteChangeItem) -> Item:
    return Item(row.field, row.verb, row.value, row.before, row.after)


def reached(row: SiteChangeItem) -> wording.Reached:
    return wording.Reached(item_of(row), row.page_count, Message.load(row.reach))


def in_words(site_changes: QuerySet[SiteChange]) -> list[Told]:
    loaded = (
        (each, sorted(each.items.all(), key=lambda row: row.pk)) for each in site_changes.prefetch_related("items")
    )
    return [_told(each, rows) for each, rows in loaded if rows]  # one may be deleted between the two queries


def _told(site_change: SiteChange, rows: list[SiteChangeItem]) -> Told:
    items = list(map(reached, rows))
    return Told(
        site_change.pk,
        site_change.product_id,
        site_change.seen_at,
        site_change.last_good_at,
        pages=max(each.pages for each in items),
        moved=sum(each.pages for each in items if each.item.field == MOVED and not each.item.after),
        headline=wording.headline(items),
        lines=wording.lines(items),
        rank=min(each.rank for each in items),
    )


def by_importance(site_changes: QuerySet[SiteChange]) -> list[Told]:
    return sorted(in_words(site_changes), key=lambda each: (each.rank, each.id))


def site_changes_between(products: Iterable[Product], since: datetime, until: datetime) -> list[Told]:
    """Those that became known in the period or gained an item in it, the most important first."""
    return by_importance(SiteChange.objects.filter(product__in=products, found_at__gte=since, found_at__lt=until))


def large_moves(product: Product, since: datetime) -> list[Told]:
    """The moves of a quarter of the site's addresses that have been seen since then, without the deploy's other items.

    A move keeps its id while later runs see more of it.
    """
    moves = SiteChangeItem.objects.filter(site_change__product=product, site_change__grown_at__gte=since, field=MOVED)
    told = ((_told(row.site_change, [row]), row) for row in moves.select_related("site_change").order_by("pk"))
    return [move for move, row in told if move.moved and move.moved >= row.site_change.site_size * SITE_SHARE]


def examples(told: Told, most: int) -> list[tuple[str, str]]:
    """The addresses of some of its pages. Those of a move are the moved ones, each with its new address."""
    pages = Page.objects.filter(site_changes__item__site_change=told.id)
    if told.moved:
        pages = Page.objects.filter(site_changes__item__site_change=told.id, site_changes__item__field=MOVED)
    urls = dict(pages.distinct().order_by("pk").values_list("pk", "url")[:most])
    redirects = Change.objects.filter(page__in=urls, field="redirect", before="", seen_at__gte=told.seen_at)
    targets = dict(redirects.order_by("-pk").values_list("page", "after"))
    return [(url, targets.get(pk, "")) for pk, url in urls.items()]


def site_changes_of(page: Page) -> list[tuple[datetime, Told]]:
    """When the page was seen to take part in each, and what each did to this page."""
    found: dict[tuple[datetime, SiteChange], list[SiteChangeItem]] = {}
    for each in page.site_changes.select_related("item__site_change").order_by("item"):
        found.setdefault((each.seen_at, each.item.site_change), []).append(each.item)
    return [(seen_at, _told(site_change, rows)) for (seen_at, site_change), rows in found.items()]
