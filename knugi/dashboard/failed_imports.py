"""The products whose last import failed."""

from datetime import datetime

from django.db.models import Max, Q, QuerySet

from knugi.findings.causes import RECENT
from knugi.models import Product, Task


def failed_imports(products: QuerySet[Product], now: datetime) -> dict[int, Task]:
    """By product. A failed sync counts for as long as its source is kept, and any other import for a few days."""
    ended = Task.objects.filter(
        Q(options__dry_run__isnull=True) | Q(options__dry_run=False),
        product__in=products,
        kind=Task.Kind.IMPORT,
        state__in=(Task.State.SUCCEEDED, Task.State.FAILED),
    )
    latest = ended.values("product").annotate(last=Max("pk")).values("last")
    failed = Task.objects.filter(pk__in=latest, state=Task.State.FAILED).select_related("product__source")
    return {task.product.pk: task for task in failed.order_by("product") if task.product and _still_counts(task, now)}


def _still_counts(task: Task, now: datetime) -> bool:
    source = getattr(task.product, "source", None)
    is_of_kept_source = source is not None and source.address == task.options.get("source")
    return is_of_kept_source or now - task.created_at < RECENT
