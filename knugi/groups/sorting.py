"""Storing each page's group. This reads outside the write lock, and writes in batches."""

import math
from collections.abc import Iterable

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.lookups import Exact

from knugi.db.bulk import batched, update_values
from knugi.db.locking import exclusive
from knugi.groups.placing import Placed, Template, place
from knugi.models import Page, PageGroup, Product
from knugi.net.patterns import Pattern, first_matching
from knugi.net.urls import readable

# A larger site is sorted in parts that each have pages from all over it, since a page takes 1 KB meanwhile.
_PAGES_AT_ONCE = 50_000


def sort_into_groups(product: Product) -> None:
    """Does nothing unless a page has been added, or read for the first time."""
    current = product.pages.current()
    if not current.filter(Q(is_sorted=False) | Q(first_layout=None, text__isnull=False)).exists():
        return
    parts = math.ceil(current.count() / _PAGES_AT_ONCE)
    for part in range(parts):
        _sort(product, current.filter(Exact(F("pk") % parts, part)))
    _delete_empty(product)


def join_known_groups(product: Product, pages: QuerySet[Page]) -> None:
    """Put those that are new into the groups that there are, until the next sort of the whole site."""
    if not (new := list(pages.filter(is_sorted=False, group=None).values_list("pk", "url", "text__layout"))):
        return
    groups = _Groups(product)
    ids = {template: pk for pk, template in groups.known.items()}
    for pk, url, layout in new:
        place([page := Placed(_address(url, groups.home), layout)], ids)
        if group_id := groups.named_for(url) or (page.template and ids[page.template]):
            with exclusive():
                if PageGroup.objects.filter(pk=group_id).exists():
                    Page.objects.filter(pk=pk, is_sorted=False).update(group=group_id)


class _Groups:
    """A product's groups as they stand, and the host that their patterns leave out."""

    def __init__(self, product: Product) -> None:
        groups = list(product.page_groups.all())
        self.own = _own_patterns(groups)
        # Of two that match a page, the longer pattern is the more exact.
        in_order = sorted(self.own.items(), key=lambda each: (-len(each[1]), each[0]))
        self._named = {Pattern(pattern): pk for pk, pattern in in_order}
        self.known = {group.pk: Template(group.pattern, group.layout) for group in groups if not group.name}
        first = product.pages.current().order_by("pk").values_list("url", flat=True).first()
        self.home = _address(first or "").partition("/")[0]

    def named_for(self, url: str) -> int | None:
        return self._named[pattern] if (pattern := first_matching(self._named, url)) else None


def _sort(product: Product, some: QuerySet[Page]) -> None:
    groups = _Groups(product)
    rows = list(some.order_by("pk").values_list("pk", "url", "text__layout", "first_layout", "group", "is_sorted"))
    pages = [
        Placed(_address(url, groups.home), layout, first_layout, groups.known.get(group))
        for _, url, layout, first_layout, group, _ in rows
    ]
    place(pages, groups.known.values())
    chosen = [groups.named_for(row[1]) for row in rows]
    ids = _stored(product, [page for page, own_id in zip(pages, chosen, strict=True) if not own_id])
    moves = []
    for (pk, _, _, *stored), page, own_id in zip(rows, pages, chosen, strict=True):
        group_id = own_id or (ids.get(page.template) if page.template else None)
        if stored != [page.first_layout, group_id, True]:
            moves.append((group_id, page.first_layout, True, pk))
    for batch in batched(moves):
        with exclusive():
            # A user who has changed a group meanwhile has had the pages sorted again.
            if _own_patterns(product.page_groups.named()) != groups.own:
                return
            left = {None, *product.page_groups.values_list("pk", flat=True)}
            update_values(Page, ["group_id", "first_layout", "is_sorted"], [move for move in batch if move[0] in left])


def _own_patterns(groups: Iterable[PageGroup]) -> dict[int, str]:
    return {group.pk: group.pattern for group in groups if group.name}


def _address(url: str, home: str = "") -> str:
    """Without its scheme, and on the product's first host without that too."""
    address = readable(url).partition("://")[2]
    return address.removeprefix(home) if address.startswith(f"{home}/") else address


def _stored(product: Product, pages: list[Placed]) -> dict[Template, int]:
    """The id of each automatic group, after adding those that are new."""
    examples = {page.template: page.address for page in reversed(pages) if page.template}
    with exclusive():
        ids = {Template(group.pattern, group.layout): group.pk for group in product.page_groups.filter(name="")}
        if Product.objects.kept().filter(pk=product.pk).exists():
            for template in sorted(examples.keys() - ids.keys(), key=str):
                example = "" if template.layout is None else examples[template]
                ids[template] = product.page_groups.create(**template._asdict(), example=example).pk
    return ids


def _delete_empty(product: Product) -> None:
    """Their retired pages are sorted anew if they come back."""
    with exclusive():
        empty = product.page_groups.filter(~Exists(Page.objects.current().filter(group=OuterRef("pk"))), name="")
        Page.objects.filter(group__in=empty).update(group=None, is_sorted=False)
        empty.delete()
