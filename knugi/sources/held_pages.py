"""The user's answer about pages that left the source and are still watched."""

from django.db.models import QuerySet

from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.store import close
from knugi.history import record
from knugi.messages import Message, Refusal
from knugi.models import Page, Product
from knugi.models.sources import Source
from knugi.sources.listed_pages import strike_off
from knugi.sources.pages import BATCH
from knugi.sources.retirement import retire
from knugi.sources.source_findings import HOLDING_CODES, findings_of
from knugi.sources.syncing import syncs_of


def held_pages(source: Source) -> QuerySet[Page]:
    return source.pages.filter(held=True) if source.pk else Page.objects.none()


def retire_held(product: Product, *, at_most: int | None = None) -> int:
    """Confirm that the source is right. Returns how many pages were retired: those added by hand stay.

    `at_most` is the number that the user was shown. The next sync imports any addresses that took the pages' place.
    """
    with exclusive():
        source = Source.of(product)
        ids = list(held_pages(source).values_list("pk", flat=True))
        if not ids:
            raise Refusal("No page of %(product)s is waiting to be retired.", product=product.name)
        if syncs_of(product).live().exclude(started_at=None).exists():
            raise Refusal("The source is being read. Look again when that has ended.")
        if at_most is not None and len(ids) > at_most:
            raise Refusal("More pages have left the source since this screen was opened. Look at them first.")
        count = sum(retire(strike_off(source, some)) for some in batched(ids, BATCH))
        close(findings_of(source).filter(code__in=HOLDING_CODES))
        record(product, Message("Retired pages that had left the source: %(count)s", count=count))
    return count
