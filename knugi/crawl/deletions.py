"""Telling a page that was deleted on purpose from one that broke. Both answer 404 or 410.

The answer alone cannot tell, so a page of the source gets no error when it is recorded, unless many are
gone. The run's review looks at the source and at the pages that linked to it, and then retires the page or opens
the error.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.thresholds import LINKING_PAGES_REREAD
from knugi.crawl.queue import enqueue
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.text import MAX_URL, tidy
from knugi.findings.store import FindingBatch, Subject
from knugi.links.lookup import links_to
from knugi.models import Finding, Page, Run, Task
from knugi.models.pages import GONE
from knugi.models.sources import Source
from knugi.sources.retirement import are_many_of, in_bulk, is_kept_for_clicks, missing_pages, retire_with
from knugi.sources.syncing import start_sync_for, syncs_of

_CODE = "http_error"
# An error waits no longer than this for a sync. A run relies for as long on the sync that was made for it.
SYNC_PATIENCE = timedelta(minutes=10)
# The linking pages that are looked up for each page that is gone.
_LINKING_PAGES = 50


def perhaps_deleted(page_ids: Collection[int]) -> set[int]:
    """The pages whose error is left to the review. Call this once they are up to date with their results."""
    of_source = _without_error(Page.objects.filter(pk__in=page_ids, from_source=True, product__source__address__gt=""))
    pages = [page for page in of_source.select_related("product") if _may_be_deleted(page)]
    has_few = {
        product_id: not are_many_of(_without_error(Page.objects.filter(product=product_id)).count(), product_id)
        for product_id in {page.product_id for page in pages}
    }
    return {page.pk for page in pages if has_few[page.product_id]}


def settle_gone_pages(run: Run) -> bool:
    """False when the run must first wait for a sync, or crawl the pages that this has queued: call it again then."""
    product_id = run.product_id or 0
    # Asked for as a range, the time would make SQLite walk all pages in the place of those that are gone.
    undecided = _without_error(Page.objects.filter(product=product_id).exclude(checked_at__gt=timezone.now()))
    missing = missing_pages(product_id)
    if not (undecided.exists() or missing.filter(GONE).exists()):
        return True
    waiting = _to_look_up(run, undecided.filter(unlisted_at=None, from_source=True))
    awaits_sync = bool(waiting)
    if awaits_sync:
        with exclusive():
            if sync := start_sync_for(run):
                _note(run, awaited_sync=sync.pk)
    unread: list[int] = []
    for page in _gone_alone(missing, product_id):
        to_read = _unread_since(page, min(page.unlisted_at or run.created_at, run.created_at))
        if to_read:
            waiting.append(page.pk)
            unread += to_read[:LINKING_PAGES_REREAD]
        elif to_read is not None:
            _retire(page)
    _open_errors(undecided.exclude(pk__in=waiting))
    return not (awaits_sync or queue_once(run, unread[: 2 * LINKING_PAGES_REREAD]))


def _may_be_deleted(page: Page) -> bool:
    """The loss of a key page or of one that brings many visitors is an error, however much it looks meant."""
    return not (page.marked_as_key or page.is_front_page or is_kept_for_clicks(page, [_CODE]))


def _without_error(pages: QuerySet[Page]) -> QuerySet[Page]:
    """The pages that have worked and are gone now, and have no finding that says so, nor one that is held back."""
    errors = Finding.objects.lasting().filter(page=OuterRef("pk"), code=_CODE)
    return pages.filter(GONE, ~Exists(errors), retired=False, good_at__isnull=False, held_problems=None)


def _to_look_up(run: Run, listed: QuerySet[Page]) -> list[int]:
    """The ids of those that the source has not been read for since, unless they are too many to be meant."""
    product = run.product
    if not Source.of(product).address or are_many_of(listed.count(), product.pk):
        return []
    syncs = syncs_of(product)
    if syncs.live().filter(created_at__lte=timezone.now() - SYNC_PATIENCE, not_before=None).exists():
        return []
    if read_at := syncs.exclude(finished_at=None).aggregate(at=Max("created_at"))["at"]:
        has_own_sync = run.trigger == Task.Trigger.CRON or "awaited_sync" in run.options
        listed = listed.filter(checked_at__gt=read_at + SYNC_PATIENCE if has_own_sync else read_at)
    return list(listed.values_list("pk", flat=True))


def runs_awaiting_syncs() -> list[int]:
    """The ids of the runs whose review has nothing to do until their source has been read."""
    recent = Task.objects.live().filter(kind=Task.Kind.IMPORT, created_at__gt=timezone.now() - SYNC_PATIENCE)
    syncs = list(recent.values_list("pk", flat=True))
    return list(Run.objects.live().filter(options__awaited_sync__in=syncs).values_list("pk", flat=True))


def _note(run: Run, **options: int) -> None:
    run.refresh_from_db(fields=["options"])
    run.options |= options
    run.save(update_fields=["options"])


def _gone_alone(missing: QuerySet[Page], product_id: int) -> list[Page]:
    """The missing pages that are gone and may have been deleted, but for those that one reading lost in bulk."""
    pages: list[Page] = []
    for moment in set(missing.filter(GONE).values_list("unlisted_at", flat=True).distinct()):
        together = missing.filter(unlisted_at=moment)
        pages += together.filter(GONE).exclude(pk__in=in_bulk(together, product_id)).select_related("product")
    return [page for page in pages if _may_be_deleted(page)]


def _unread_since(page: Page, since: datetime) -> list[int] | None:
    """The ids of the pages to crawl before this one can count as deleted, or None if a page still links to it.

    A page's links are those of its last good answer, so one that fails now goes on linking.
    """
    unread = [] if page.checked_at and page.checked_at >= since else [page.pk]
    for linking in dict.fromkeys(each for each, _ in links_to(page.product_id, page.url, _LINKING_PAGES).links):
        if linking.verdict == "redirect" or (linking.unlisted_at and linking.is_gone):
            continue
        if linking.checked_at and linking.checked_at >= since:
            return None
        unread.append(linking.pk)
    return unread


def _retire(page: Page) -> None:
    with exclusive():
        unchanged = missing_pages(page.product_id).filter(GONE, pk=page.pk)
        if unchanged.exists() and (result := page.results.order_by("pk").last()):
            retire_with([result])


def _open_errors(gone: QuerySet[Page]) -> None:
    for ids in batched(list(gone.values_list("pk", flat=True))):
        with exclusive():
            findings = FindingBatch(Finding.objects.filter(page__in=ids))
            for page in gone.filter(pk__in=ids):
                problem = Problem(_CODE, str(page.status), {"url": tidy(page.url, MAX_URL), "status": page.status})
                seen_at = page.checked_at or timezone.now()
                findings.reconcile(Subject.page(page), [problem], (), seen_at, last_good_at=page.good_at)
            findings.save()


def queue_once(run: Run, page_ids: Sequence[int]) -> bool:
    """Once in a run, or a link that was on every page would have the whole site crawled. Later runs take the rest."""
    if not page_ids:
        return False
    with exclusive():
        run.refresh_from_db(fields=["options", "state", "total"])
        pages = Page.objects.filter(pk__in=page_ids).exclude(queued__run=run).exclude(results__run=run)
        if run.options.get("read_links_again") or not run.is_live or not enqueue(run, pages):
            return False
        _note(run, read_links_again=True)
    return True
