"""The groups that users name. They win over the automatic ones."""

from functools import partial

from django.db import transaction

from knugi.db.locking import exclusive
from knugi.groups.sorting import sort_into_groups
from knugi.history import record, values_of
from knugi.messages import Message, Refusal
from knugi.models import PageGroup, Product
from knugi.net.patterns import Pattern

MAX_NAMED_GROUPS = 50
MAX_NAME = 100
_FIELDS = ("name", "pattern")


def name_group(product: Product, name: str, pattern: str, group_id: int | None = None) -> PageGroup:
    """Add a group, or change the one with this id."""
    name, pattern = name.strip(), Pattern(pattern).text
    if not 0 < len(name) <= MAX_NAME or not name.replace("\u3000", " ").isprintable():
        raise Refusal("A group’s name is one line of 1 to %(limit)s characters.", limit=MAX_NAME)
    with exclusive():
        others = {group.pk: group for group in product.page_groups.named()}
        group = others.pop(group_id) if group_id else PageGroup(product=product)
        for other in others.values():
            if name == other.name or pattern == other.pattern:
                raise Refusal("The group “%(name)s” already has this name or this pattern.", name=other.name)
        if len(others) >= MAX_NAMED_GROUPS:
            raise Refusal("A product can name at most %(limit)s groups.", limit=MAX_NAMED_GROUPS)
        before = values_of(group, _FIELDS) if group_id else None
        if pattern != group.pattern:
            _sort_again(product)
        group.name, group.pattern = name, pattern
        group.save()
        action = Message("Changed a page group") if group_id else Message("Added a page group")
        record(product, action, before, values_of(group, _FIELDS))
    return group


def remove_group(product: Product, name: str) -> None:
    """Its pages go back to their automatic groups."""
    with exclusive():
        if not (group := product.page_groups.named().filter(name=name).first()):
            raise Refusal("%(product)s has no group named “%(name)s”.", product=product.name, name=name)
        record(product, Message("Deleted a page group"), values_of(group, _FIELDS))
        group.delete()
        _sort_again(product)


def _sort_again(product: Product) -> None:
    """Once the write lock is free. If this process dies first, the next run does it."""
    product.pages.update(is_sorted=False)
    transaction.on_commit(partial(sort_into_groups, product))
