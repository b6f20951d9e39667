"""Storing each page's group. This reads outside the write lock, and writes in batches."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q

from knugi.db.bulk import batched, update_values
from knugi.db.locking import exclusive
from knugi.groups.placing import Placed, Template, place
from knugi.models import Page, PageGroup, Product
from knugi.net.patterns import Pattern, first_matching
from knugi.net.urls import readable


def sort_into_groups(product: Product) -> None:
    """Does nothing unless a page has been added, or read for the first time."""
    current = product.pages.current()
    if not current.filter(Q(is_sorted=False) | Q(first_layout=None, text__isnull=False)).exists():
        return
    groups = list(product.page_groups.all())
    own = _own_patterns(groups)
    # Of two that match a page, the longer pattern is the more exact.
    named = {Pattern(pattern): pk for pk, pattern in sorted(own.items(), key=lambda each: (-len(each[1]), each[0]))}
    known = {group.pk: Template(group.pattern, group.layout) for group in groups if not group.name}
    columns = ("pk", "url", "text__layout", "first_layout", "group", "is_sorted")
    rows = list(current.order_by("pk").values_list(*columns))
    home = _address(rows[0][1]).partition("/")[0] if rows else ""
    pages = [
        Placed(_address(url, home), layout, first_layout, known.get(group))
        for _, url, layout, first_layout, group, _ in rows
    ]
    place(pages, known.values())

    chosen = [named[pattern] if (pattern := first_matching(named, row[1])) else None for row in rows]
    ids = _stored(product, [page for page, own_id in zip(pages, chosen, strict=True) if not own_id])
    moves = defaultdict(list)
    for (pk, _, _, *stored), page, own_id in zip(rows, pages, chosen, strict=True):
        group_id = own_id or (ids.get(page.template) if page.template else None)
        if stored != [page.first_layout, group_id, True]:
            moves[group_id].append((group_id, page.first_layout, True, pk))
    for group_id, moved in moves.items():
        for batch in batched(moved):
            with exclusive():
                # A user who has changed a group meanwhile has had the pages sorted again.
                if _own_patterns(product.page_groups.named()) != own:
                    return
                if group_id is None or PageGroup.objects.filter(pk=group_id).exists():
                    update_values(Page, ["group_id", "first_layout", "is_sorted"], batch)
    _delete_empty(product)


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
