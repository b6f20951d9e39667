"""Reading which page showed which item, and between which two looks at it."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery

from knugi.audit.records import Difference
from knugi.findings.spread import Group
from knugi.models import Change, Page, Product, Result
from knugi.net.fetch import Fetch
from knugi.site_changes.items import ADDED, GAINED, Item, items_of
from knugi.sources.syncing import is_edited_since, readings_of, syncs_of


class Sighting(NamedTuple):
    item: Item
    page: int
    group: Group
    last_good_at: datetime
    seen_at: datetime
    run_started_at: datetime
    change: int = 0  # the id of its row, which a new page lacks


def sightings_in(changes: QuerySet[Change]) -> Iterator[Sighting]:
    earlier = Result.objects.filter(page=OuterRef("page"), pk__lt=OuterRef("result"), status__isnull=False)
    rows = changes.annotate(last_good_at=Subquery(earlier.order_by("-pk").values("checked_at")[:1])).values_list(
        *("pk", "page", "page__group", "last_good_at", "seen_at", "result__run__created_at"),
        *("page__url", "result__outcome", "result__status", "result__final_status", "field", "before", "after"),
    )
    for pk, page, group, last_good_at, seen_at, started_at, url, outcome, status, final_status, *rest in rows:
        change = Difference(*rest)
        answer = Fetch(url, outcome, status, change.after if change.field == "redirect" else "", final_status)
        for item in items_of(change, answer):
            yield Sighting(item, page, group, last_good_at or started_at, seen_at, started_at, pk)


def sightings_of_new(product: Product, pages: QuerySet[Page]) -> Iterator[Sighting]:
    """Those that a sync or a spot check found. What a source's first reading or a new pattern brings is not new."""
    rows, listed = [], pages.filter(Q(discovered=False) | Q(absent_at__isnull=False), from_source=True)
    for pk, added_at, absent_at in listed.values_list("pk", "added_at", "absent_at"):
        if absent_at:
            yield Sighting(Item(ADDED, GAINED), pk, None, absent_at, added_at, added_at)
        else:
            rows.append((pk, added_at))
    if not rows:
        return
    readings = readings_of(product)
    for sync in syncs_of(product).exclude(finished_at__lt=min(added_at for _pk, added_at in rows)):
        last = readings.filter(finished_at__lte=sync.created_at).order_by("pk").last()
        if last and last.finished_at and not is_edited_since(product, last.finished_at):
            for pk, added_at in rows:
                if sync.created_at <= added_at <= (sync.finished_at or added_at):
                    yield Sighting(Item(ADDED, GAINED), pk, None, last.finished_at, added_at, sync.created_at)


def most_at_once(sightings: list[Sighting]) -> list[Sighting]:
    """The most of these that can have happened at one moment, with the others that the same runs saw.

    The moment is taken to lie before a run. Otherwise one edit that a run saw last would draw to itself the next day's
    changes of all the pages that were crawled before it.
    """

    def end(each: Sighting) -> datetime:
        return each.run_started_at if each.last_good_at < each.run_started_at else each.seen_at

    starts, ends = sorted(each.last_good_at for each in sightings), sorted(map(end, sightings))
    moment = max(ends, key=lambda at: bisect_left(starts, at) - bisect_left(ends, at))
    runs = {each.run_started_at for each in sightings if each.last_good_at < moment <= end(each)}
    return [each for each in sightings if each.run_started_at in runs]
