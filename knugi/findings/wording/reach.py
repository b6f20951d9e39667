"""How many pages a cause has hit, out of how many that could have shown it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet, Value

from knugi.db.bulk import batched
from knugi.models import Page

# SQLite joins at most 500 queries into one.
_SCOPES_PER_QUERY = 200
# The ids of some page groups. With none, the whole site is meant.
Groups = tuple[int, ...]


class Reach(NamedTuple):
    """`hit` of the `seen` pages have it, among the `size` pages of `groups` or, without any, of the site."""

    hit: int
    seen: int
    size: int
    groups: tuple[str, ...] = ()
    # Pages outside those groups that have it too.
    others: int = 0
    sampled: bool = False
    group_ids: Groups = ()


class Scope(NamedTuple):
    """The pages of some groups or else of the whole product, of which the `seen` ones could show a cause."""

    product_id: int
    group_ids: Groups
    seen: Q


def reach_of(
    hits: Counter[int | None],
    count: Callable[[Groups], tuple[int, int]],
    names: Mapping[Any, str],
    *,
    sampled: bool,
    indexable_outside: Callable[[Groups], int] | None = None,
) -> Reach:
    """`hits` has a cause's pages by their group. `count` tells how many pages of some groups were seen, and exist.

    A cause that is on most of what was seen outside its main groups too is told of the whole site. A sample has
    a page of each group, even of those that were never indexable and so cannot show most breaks. Of a sample, only
    the pages seen outside that are still indexable therefore speak against the whole site.
    """
    groups, total = telling_groups(hits), hits.total()
    hit = sum(hits[group] for group in groups)
    if groups and len(hits) > 1:
        spared = count(())[0] - count(groups)[0] - (total - hit)
        if total - hit >= spared or (indexable_outside and total - hit >= indexable_outside(groups)):
            groups = ()
    if not groups:
        hit = total
    # A finding may be on a page that has been retired since.
    seen, size = (max(hit, pages) for pages in count(groups))
    return Reach(hit, seen, size, tuple(names[pk] for pk in groups if pk in names), total - hit, sampled, groups)


def groups_to_count(hits: Counter[int | None]) -> set[Groups]:
    """What `reach_of` may ask its `count` about."""
    return {telling_groups(hits), ()} if len(hits) > 1 else {telling_groups(hits)}


def telling_groups(hits: Counter[int | None]) -> Groups:
    """The one or two groups that hold all of a cause's pages, or else the one that holds most of them."""
    groups = sorted((group for group in hits if group), key=lambda group: (-hits[group], group))
    if len(groups) == len(hits) <= 2:
        return tuple(groups)
    return tuple(group for group in groups[:1] if hits[group] > hits.total() / 2)


def count_indexable_outside(scope: Scope) -> int:
    """The pages outside its groups that were indexable when they were seen."""
    pages = Page.objects.current().filter(product=scope.product_id, verdict="indexable")
    return pages.filter(scope.seen).exclude(group__in=scope.group_ids).count()


def count_pages(scopes: Iterable[Scope]) -> dict[Scope, tuple[int, int]]:
    """How many pages of each have been seen, and how many it has."""
    counts: dict[Scope, tuple[int, int]] = {}
    for batch in batched(set(scopes), _SCOPES_PER_QUERY):
        queries = []
        for number, (product_id, group_ids, seen) in enumerate(batch):
            pages = Page.objects.current().filter(Q(group__in=group_ids) if group_ids else Q(product=product_id))
            numbered: QuerySet[Any] = pages.annotate(number=Value(number))
            queries.append(numbered.values_list("number").annotate(seen=Count("pk", filter=seen), size=Count("*")))
        counts |= {batch[number]: (seen, size) for number, seen, size in queries[0].union(*queries[1:], all=True)}
    return counts
