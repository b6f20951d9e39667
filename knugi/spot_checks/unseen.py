"""The pages of a break that nobody has looked at since a spot check found others fixed."""

from collections.abc import Collection
from functools import reduce
from operator import or_

from django.db.models import Count, F, Max, Q
from django.utils import timezone

from knugi.models import Finding, Task
from knugi.models.findings import RECENT

ProductCause = tuple[int, str, str]  # a product's id, a code and a key


def count_unseen(causes: Collection[ProductCause]) -> dict[ProductCause, int]:
    """Of these causes, those that a spot check has partly fixed, each with its open pages from before that check."""
    if not causes:
        return {}
    errors = Finding.objects.filter(severity=Finding.Severity.ERROR)
    fixes = errors.filter(
        reduce(or_, (Q(product=product, code=code, key=key) for product, code, key in causes)),
        state=Finding.State.RESOLVED,
        resolved_at__gte=timezone.now() - RECENT,
        page__results__checked_at=F("resolved_at"),
        page__results__run__trigger=Task.Trigger.SPOT,
    )
    checks = fixes.values_list("product", "code", "key").annotate(Max("page__results__run__created_at"))
    before = [Q(product=product, code=code, key=key, page__checked_at__lt=at) for product, code, key, at in checks]
    if not before:
        return {}
    unseen = errors.filter(reduce(or_, before), state=Finding.State.OPEN).values_list("product", "code", "key")
    return {(product, code, key): count for product, code, key, count in unseen.annotate(Count("pk"))}
