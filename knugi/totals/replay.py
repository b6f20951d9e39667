"""Working out from stored results how many pages were indexable on days from before totals were kept."""

from collections import Counter
from datetime import date, datetime

from django.db.models import Max, Min, Q

from knugi.models import Product, Task
from knugi.models.tasks import LIVE

_RESULTS_AT_ONCE = 20_000


def deleted_until(product: Product) -> datetime | None:
    """Before this moment, delete jobs may have taken some of its results."""
    deletions = Task.objects.filter(Q(product=product) | Q(product=None), kind=Task.Kind.DELETE, done__gt=0)
    return max(
        (
            min(task.finished_at, datetime.fromisoformat(task.options.get("until", task.finished_at.isoformat())))
            for task in deletions.exclude(state__in=LIVE)
            if task.finished_at and not task.options.get("dry_run")
        ),
        default=None,
    )


def replay(product: Product, days: list[date], deleted: datetime | None) -> dict[date, tuple[int, int]]:
    """The checked and the indexable pages at the end of those of these consecutive days for which they can be known."""
    zone = product.schedule.zone
    more_pages: Counter[date] = Counter()
    more_indexable: Counter[date] = Counter()
    is_indexable: dict[int, bool] = {}
    results, last = product.results.order_by("pk").values_list("pk", "page", "checked_at", "verdict"), 0
    while batch := list(results.filter(pk__gt=last)[:_RESULTS_AT_ONCE]):
        last = batch[-1][0]
        for _pk, page, checked_at, verdict in batch:
            was = is_indexable.get(page)
            is_indexable[page] = bool(was) if verdict == "unknown" else verdict == "indexable"
            if was != is_indexable[page]:
                day = max(days[0], checked_at.astimezone(zone).date())
                more_pages[day] += was is None
                more_indexable[day] += is_indexable[page] - bool(was)
    # When a page was retired is not stored. As a rule it is with its last result.
    for page, last_check in product.pages.filter(retired=True).values_list("pk", "checked_at"):
        if last_check and page in is_indexable:
            day = max(days[0], last_check.astimezone(zone).date())
            more_pages[day] -= 1
            more_indexable[day] -= is_indexable[page]
    known_from = _seen_again(product, deleted).astimezone(zone).date() if deleted else date.min
    counts, pages, indexable = {}, 0, 0
    for day in days:
        pages, indexable = pages + more_pages[day], indexable + more_indexable[day]
        if pages and day >= known_from:
            counts[day] = pages, indexable
    return counts


def _seen_again(product: Product, deleted: datetime) -> datetime:
    """A page whose results were deleted is unknown until its next one, and so is the total."""
    later = product.results.filter(page__added_at__lt=deleted, checked_at__gte=deleted)
    return later.values("page").annotate(first=Min("checked_at")).aggregate(last=Max("first"))["last"] or deleted
