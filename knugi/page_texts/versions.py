"""Keeping a page's text when it changes, and finding what it was on a day."""

from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, QuerySet

from knugi.audit import Observation, Past, Review
from knugi.audit.records import Difference
from knugi.db.bulk import delete_rows, insert_without_ids
from knugi.extract.facts import read_anew
from knugi.models import Page, Product, Schedule
from knugi.models.texts import LastText, TextVersion
from knugi.net.compression import zstd
from knugi.page_texts.edits import Streak, counted_edit, passages_of

MAX_VERSIONS = 50


class NewText(NamedTuple):
    """What a crawl has to store of a page's text."""

    last: LastText
    version: TextVersion | None
    edit: Difference | None = None
    is_first: bool = False


class TextHistory:
    """The last texts of a batch of pages. This only reads, and unpacks no text that is unchanged."""

    def __init__(self, pages: Collection[Page]) -> None:
        self._pages = pages
        self._last = LastText.objects.in_bulk([page.pk for page in pages if page.facts_id])

    def compare(self, page: Page, seen: Observation, past: Past, found: Review) -> NewText | None:
        """None when there is nothing to store. A text that was read in another way than the last is a baseline."""
        last = self._last.get(page.pk)
        if not (found.baseline and seen.facts and seen.text) or (
            seen.view == "unrendered" and last and last.is_rendered
        ):
            return None
        text = seen.full_text
        now = LastText(page_id=page.pk, checksum=text.checksum, is_rendered=seen.view == "rendered", compressed=b"")

        def version() -> TextVersion:
            return TextVersion(page_id=page.pk, seen_at=seen.checked_at, compressed=text.compressed)

        if not last:
            return NewText(now, version(), is_first=True)
        is_same, is_same_view = last.checksum == now.checksum, last.is_rendered == now.is_rendered
        if is_same and is_same_view and not last.streaks:
            return None
        before = zstd.decompress(last.compressed or page.text_versions.latest("seen_at").compressed).decode()
        today = seen.checked_at.astimezone(self._zones[page.product_id]).date().isoformat()
        streaks = {key: Streak(*streak) for key, streak in last.streaks.items()}
        edit, now.streaks = counted_edit(passages_of(before), passages_of(text.unpack()), streaks, today)
        # What had stopped counting and has now come to rest is kept, or later days would be shown with an old value.
        has_settled = last.compressed and streaks and not now.streaks
        if edit or has_settled:
            is_read_anew = past.facts and "text" in read_anew(past.facts, seen.facts)
            return NewText(now, version(), edit if is_same_view and not (found.is_new_view or is_read_anew) else None)
        if last.compressed or not is_same:
            now.compressed = text.compressed
        return NewText(now, None)

    @cached_property
    def _zones(self) -> dict[int, tzinfo]:
        schedules = Schedule.objects.filter(product__in={page.product_id for page in self._pages})
        return {schedule.product_id: schedule.zone for schedule in schedules}


def save_texts(texts: Sequence[NewText]) -> None:
    """Call this in the transaction that stores the pages' results."""
    if not texts:
        return
    by_page = {each.last.pk: each for each in texts}
    delete_rows(LastText, "page_id", by_page)
    insert_without_ids([each.last for each in by_page.values()])
    insert_without_ids([each.version for each in by_page.values() if each.version])
    if edited := [pk for pk, each in by_page.items() if each.version and not each.is_first]:
        _delete_oldest(TextVersion.objects.filter(page__in=edited))


def _delete_oldest(edited: QuerySet[TextVersion]) -> None:
    for page in edited.values("page").annotate(count=Count("pk")).filter(count__gt=MAX_VERSIONS):
        versions = TextVersion.objects.filter(page=page["page"])
        versions.filter(pk__in=versions.order_by("-seen_at").values("pk")[MAX_VERSIONS:]).delete()


def version_before(page: Page, moment: datetime) -> TextVersion | None:
    """The last one seen before that moment, or else the oldest that is kept."""
    versions = page.text_versions.order_by("seen_at")
    return versions.filter(seen_at__lt=moment).last() or versions.first()


def replaced_versions(product: Product | None, since: datetime | None, until: datetime | None) -> QuerySet[TextVersion]:
    """Those that both began and gave way to the next within a time range. A page's latest is never among them."""
    versions = TextVersion.objects.filter(page__product=product) if product else TextVersion.objects.all()
    later = TextVersion.objects.filter(page=OuterRef("page"), seen_at__gt=OuterRef("seen_at"))
    if since:
        versions = versions.filter(seen_at__gte=since)
    return versions.filter(Exists(later.filter(seen_at__lt=until) if until else later))
