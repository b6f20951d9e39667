"""How many pages and open errors each page group has."""

from typing import NamedTuple

from django.db.models import Count

from knugi.models import Finding, PageGroup, Product


class GroupSize(NamedTuple):
    # None for the pages that are in no group.
    group: PageGroup | None
    pages: int
    errors: int


def group_sizes(product: Product) -> list[GroupSize]:
    """Named groups first, then the largest, and the other pages last."""
    pages = dict(product.pages.current().values_list("group").annotate(Count("pk")))
    open_errors = product.findings.filter(state=Finding.State.OPEN, severity=Finding.Severity.ERROR).exclude(page=None)
    errors = dict(open_errors.values_list("page__group").annotate(Count("pk")))
    groups = sorted(product.page_groups.all(), key=lambda group: (not group.name, -pages.get(group.pk, 0), str(group)))
    sizes = [GroupSize(group, pages.get(group.pk, 0), errors.get(group.pk, 0)) for group in groups]
    return [*sizes, GroupSize(None, pages[None], errors.get(None, 0))] if None in pages else sizes
