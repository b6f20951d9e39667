"""Folding a product's new changes into site changes, in a run's review. The cost follows the changes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property, partial

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from knugi.audit.codes.words import FIELDS
from knugi.audit.thresholds import GROUP_PAGES
from knugi.db.bulk import batched, insert_without_ids, update_rows
from knugi.db.locking import exclusive
from knugi.findings.spread import Group, spreading_since
from knugi.findings.wording.headlines import pages_words
from knugi.findings.wording.reach import Groups, reach_of
from knugi.messages import Message
from knugi.models import Change, Page, Product, Run, SiteChange, SiteChangeItem, SiteChangePage, Task
from knugi.models.site_changes import SiteChangeCursor
from knugi.page_texts.edits import TEXT
from knugi.site_changes.items import ADDED, CHANGED, LOST, MOVED, in_common, is_shared, without_passages
from knugi.site_changes.reading import item_of
from knugi.site_changes.sightings import Sighting, most_at_once, sightings_in, sightings_of_new

# So many changes are read at once, and their pages written in one transaction.
_BATCH = 5000
# Items that were first seen further apart than this are of two deploys.
_ONE_DEPLOY = timedelta(days=1)
# A value that has changed on many pages so many times within so many days is no news.
_RESTLESS_TIMES, _RESTLESS_DAYS = 3, 35


def record_site_changes(run: Run) -> None:
    """Takes in the changes of the product's other runs too. Any number of workers may do this at once."""
    product = run.product
    while True:
        cursor = SiteChangeCursor.objects.filter(product=product).first() or _first_cursor(run)
        changes = _next(product.changes.all(), cursor.last_change)
        pages = _next(product.pages.all(), cursor.last_page)
        if (changes, pages) == (cursor.last_change, cursor.last_page):
            break
        new = [
            *sightings_in(product.changes.filter(pk__gt=cursor.last_change, pk__lte=changes)),
            *sightings_of_new(product, product.pages.filter(pk__gt=cursor.last_page, pk__lte=pages)),
        ]
        folding = _Folding(run, new, cursor.last_change) if new else None
        with exclusive():
            unmoved = SiteChangeCursor.objects.filter(
                product=product, last_change=cursor.last_change, last_page=cursor.last_page
            )
            if unmoved.update(last_change=changes, last_page=pages) and folding:
                folding.save()
    if run.trigger != Task.Trigger.SPOT:
        for each in product.site_changes.filter(seen_at__gte=spreading_since(), items__is_partial=True).distinct():
            with exclusive():
                _count_reach(each)


def _first_cursor(run: Run) -> SiteChangeCursor:
    """Nothing that was stored before the run is looked at."""
    with exclusive():
        start = {
            "last_change": run.product.changes.filter(seen_at__lt=run.created_at).aggregate(id=Max("pk"))["id"] or 0,
            "last_page": run.product.pages.aggregate(id=Max("pk"))["id"] or 0,
        }
        return SiteChangeCursor.objects.get_or_create(product=run.product, defaults=start)[0]


def _next(rows: QuerySet[Change] | QuerySet[Page], last: int) -> int:
    """The id at which the next batch ends."""
    return max(rows.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:_BATCH], default=last)


class _Folding:
    """What a batch of sightings adds to the site changes. Only `save` writes, and it needs the write lock."""

    def __init__(self, run: Run, new: list[Sighting], last_change: int) -> None:
        self._run, self._product, self._new = run, run.product, new
        self._earliest = min(each.last_good_at for each in new)
        self._items = SiteChangeItem.objects.filter(site_change__product=self._product)
        self._recent = self._items.filter(site_change__seen_at__gt=self._earliest)
        self._joining: defaultdict[int, list[Sighting]] = defaultdict(list)
        left = self._join(new)
        for key in self._restless():
            left.pop(key, None)
        for each in self._earlier(left, last_change):
            left[each.item.key].append(each)
        self._shared = [together for alike in left.values() for together in self._shared_among(alike)]

    def _join(self, new: list[Sighting]) -> dict[tuple[str, str, str], list[Sighting]]:
        """Assign those that belong to a stored item. Returns the others by their key."""
        stored, left = defaultdict(list), defaultdict(list)
        for row in self._recent.select_related("site_change").order_by("-pk"):
            stored[item_of(row).key].append(row)
        rows = [next((row for row in stored.get(each.item.key, ()) if _belongs(each, row)), None) for each in new]
        # Where a page of a group is known to have changed later, so have those that the item's run saw unchanged.
        later = {(each.item.key, each.group) for each, row in zip(new, rows, strict=True) if not row}
        for each, own in zip(new, rows, strict=True):
            if own and (each.last_good_at < own.site_change.run_started_at or (each.item.key, each.group) not in later):
                self._joining[own.pk].append(each)
            else:
                left[each.item.key].append(each)
        return dict(left)

    def _restless(self) -> list[tuple[str, str, str]]:
        """The keys of values that change on many pages all the time, such as a date of modification."""
        lately = self._items.filter(site_change__seen_at__gte=timezone.now() - timedelta(days=_RESTLESS_DAYS))
        times = lately.filter(verb=CHANGED).exclude(field__in=FIELDS).values_list("field").annotate(times=Count("pk"))
        return [(field, CHANGED, "") for field, count in times if count >= _RESTLESS_TIMES]

    def _earlier(self, left: dict[tuple[str, str, str], list[Sighting]], last_change: int) -> Iterator[Sighting]:
        """Those with the same keys that were too few until now."""
        ids = [alike[0].change for alike in left.values() if alike[0].change]
        changes = self._product.changes
        fields = {each for some in batched(ids) for each in changes.filter(pk__in=some).values_list("field", flat=True)}
        earlier = changes.filter(pk__lte=last_change, seen_at__gt=self._earliest)
        alike = [
            each
            for some in batched(fields)
            for each in sightings_in(earlier.filter(field__in=some))
            if each.item.key in left
        ]
        for pages in batched(alike):
            taken = SiteChangePage.objects.filter(page__in={each.page for each in pages}, seen_at__gt=self._earliest)
            known = set(taken.values_list("page", "seen_at", "item__field", "item__verb", "item__value"))
            yield from (each for each in pages if (each.page, each.seen_at, *each.item.key) not in known)

    def _shared_among(self, alike: list[Sighting]) -> Iterator[list[Sighting]]:
        while len(alike) >= GROUP_PAGES and len(together := most_at_once(alike)) >= GROUP_PAGES:
            if not self._is_shared(together):
                return
            yield together
            taken = set(together)
            alike = [each for each in alike if each not in taken]

    def _is_shared(self, together: list[Sighting]) -> bool:
        """A spot check's sample stands for its group, as it does for findings."""
        field, run = together[0].item.field, self._run
        if is_shared(field, _by_group(together), self._sizes, latest=partial(self._latest, together)):
            return True
        sampled = _by_group(each for each in together if each.run_started_at == run.created_at)
        if run.trigger != Task.Trigger.SPOT or not sampled:
            return False
        seen: Counter[Group] = Counter(run.results.values_list("page__group", flat=True))
        return is_shared(field, sampled, seen, site=sum(self._sizes.values()))

    @cached_property
    def _sizes(self) -> dict[Group, int]:
        last_good_at = max(each.last_good_at for each in self._new)
        pages = _pages_before(self._product.pk, last_good_at, min(each.run_started_at for each in self._new))
        return dict(pages.values_list("group").annotate(Count("pk")))

    def _latest(self, together: list[Sighting], group: Group) -> Iterable[bool]:
        """Whether each of the group's pages that were crawled since is among these, the latest first."""
        hit = {each.page for each in together}
        pages = self._product.pages.filter(group=group, checked_at__gte=min(each.seen_at for each in together))
        return (pk in hit for pk in pages.order_by("-checked_at").values_list("pk", flat=True))

    def save(self) -> None:
        rows = self._recent.select_related("site_change").in_bulk(self._joining)
        growing = [(row, self._joining[pk]) for pk, row in rows.items()]
        for together in self._shared:
            item = in_common(each.item for each in together)._asdict()
            growing.append((SiteChangeItem.objects.create(site_change=self._deploy_of(together), **item), together))
        for row, sightings in growing:
            _add_pages(row, sightings)
        _take_text_out([each for row, sightings in growing if row.field == TEXT for each in sightings])
        touched = {row.site_change_id for row, _sightings in growing}
        if any(row.field in (ADDED, MOVED) for row, _sightings in growing):
            for row in self._recent.filter(field=ADDED).select_related("site_change"):
                _drop_new_addresses(row)
                touched.add(row.site_change_id)
        self._product.site_changes.filter(pk__in=touched, items=None).delete()
        for site_change in self._product.site_changes.filter(pk__in=touched):
            _count_reach(site_change)

    def _deploy_of(self, together: list[Sighting]) -> SiteChange:
        """The site change that one run saw with these, or that can have happened at the same moment, or a new one."""
        seen_at = min(each.seen_at for each in together)
        last_good_at = max((each.last_good_at for each in together if each.last_good_at < seen_at), default=seen_at)
        started_at, now = min(each.run_started_at for each in together), timezone.now()
        at_once = Q(run_started_at__gt=last_good_at, last_good_at__lt=started_at)
        near = Q(seen_at__range=(seen_at - _ONE_DEPLOY, seen_at + _ONE_DEPLOY))
        deploy = self._product.site_changes.filter(Q(run_started_at=started_at) | at_once & near).order_by("pk").last()
        deploy = deploy or SiteChange(
            product=self._product, last_good_at=last_good_at, seen_at=seen_at, run_started_at=started_at
        )
        deploy.seen_at, deploy.run_started_at = min(deploy.seen_at, seen_at), min(deploy.run_started_at, started_at)
        if deploy.last_good_at < last_good_at < deploy.seen_at:
            deploy.last_good_at = last_good_at
        deploy.found_at = deploy.grown_at = now
        deploy.save()
        return deploy


def _belongs(sighting: Sighting, row: SiteChangeItem) -> bool:
    """Whether its page was last looked at before the item was first seen.

    A page that the same run saw unchanged may have been crawled just before a deploy. Its value may also have changed
    for another reason since, which is the likelier in a group that the item has not touched.
    """
    deploy = row.site_change
    if not (sighting.last_good_at < deploy.seen_at and deploy.last_good_at < sighting.seen_at):
        return False
    is_before_the_run = sighting.last_good_at < deploy.run_started_at
    return is_before_the_run or row.verb != CHANGED or any(group == sighting.group for group, _count in row.hits)


def _by_group(sightings: Iterable[Sighting]) -> Counter[Group]:
    return Counter({each.page: each.group for each in sightings}.values())


def _pages_before(product_id: int, last_good_at: datetime, run_started_at: datetime) -> QuerySet[Page]:
    """The pages that could show a site change, with those that it has caused to be retired."""
    watched = Q(retired=False) | Q(checked_at__gte=run_started_at)
    return Page.objects.filter(watched, product=product_id, added_at__lte=last_good_at)


def _add_pages(row: SiteChangeItem, sightings: list[Sighting]) -> None:
    hits = Counter(dict(row.hits))
    for some in batched({each.page: each for each in sightings}.values()):
        # A page may have been deleted since it was read.
        ids = {each.page for each in some}
        fresh = set(Page.objects.filter(pk__in=ids).values_list("pk", flat=True))
        fresh -= set(row.pages.filter(page__in=ids).values_list("page", flat=True))
        new = [each for each in some if each.page in fresh]
        insert_without_ids([SiteChangePage(item=row, page_id=each.page, seen_at=each.seen_at) for each in new])
        hits += _by_group(new)
    common = in_common([item_of(row), *(each.item for each in sightings)])
    row.before, row.after, row.hits = common.before, common.after, list(hits.items())
    row.save()
    SiteChange.objects.filter(pk=row.site_change_id).update(grown_at=timezone.now())


def _take_text_out(sightings: list[Sighting]) -> None:
    """A shared passage is no change of each page. What the page alone lost or gained stays."""
    lost: defaultdict[int, set[str]] = defaultdict(set)
    gained: defaultdict[int, set[str]] = defaultdict(set)
    for each in sightings:
        (lost if each.item.verb == LOST else gained)[each.change].add(each.item.value)
    for ids in batched(lost.keys() | gained.keys()):
        changes = list(Change.objects.filter(pk__in=ids))
        for change in changes:
            change.before = without_passages(change.before, lost[change.pk])
            change.after = without_passages(change.after, gained[change.pk])
        update_rows([each for each in changes if each.before or each.after], ["before", "after"])
        Change.objects.filter(pk__in=[each.pk for each in changes if not (each.before or each.after)]).delete()


def _drop_new_addresses(added: SiteChangeItem) -> None:
    """A page that another has moved to is no new page. A sync lists it before a crawl sees the redirect."""
    deploy = added.site_change
    moves = Change.objects.filter(product=deploy.product_id, field="redirect", seen_at__gt=deploy.last_good_at)
    left = added.page_count - added.pages.filter(page__url__in=moves.values("after")).delete()[0]
    if left < GROUP_PAGES:
        added.delete()
    else:
        added.hits = [(None, left)]
        added.save()


def _count_reach(site_change: SiteChange) -> None:
    """Call this inside `exclusive()`."""
    product: Product = site_change.product
    pages = _pages_before(product.pk, site_change.last_good_at, site_change.run_started_at)
    checked = Count("pk", filter=Q(checked_at__gte=site_change.run_started_at))
    counts = {
        group: (seen, size) for group, seen, size in pages.values_list("group").annotate(a=checked, b=Count("pk"))
    }
    names = {group.pk: str(group) for group in product.page_groups.all()}

    def count(groups: Groups) -> tuple[int, int]:
        among = [counts.get(group, (0, 0)) for group in groups or counts]
        return sum(seen for seen, _size in among), sum(size for _seen, size in among)

    rows = list(site_change.items.all())
    for row in rows:
        hits: Counter[Group] = Counter()
        for group, hit in row.hits:  # a group may have been deleted since
            hits[group if group in names else None] += hit
        if row.field == ADDED:
            row.reach = Message("%(count)s new pages", count=f"{hits.total():,}").dump()
        else:
            reach = reach_of(hits, count, names, sampled=False)
            row.reach, row.is_partial = pages_words(reach).dump(), reach.seen < reach.size
    update_rows(rows, ["reach", "is_partial"])
    SiteChange.objects.filter(pk=site_change.pk).update(site_size=count(())[1])
