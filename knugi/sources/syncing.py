"""The source that a product keeps, and when it is read again."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q

from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.store import close
from knugi.history import record, values_of
from knugi.messages import Message, Refusal
from knugi.models import HistoryEntry, Product, Run, Task
from knugi.models.discovery import Discovery
from knugi.models.pages import FORMER_SITE
from knugi.models.sources import Source, Upload
from knugi.models.tasks import TaskQuerySet
from knugi.net.patterns import Patterns, read_patterns
from knugi.net.urls import origin_of, target_of
from knugi.sources.addresses import is_web, shown
from knugi.sources.pages import BATCH, add_on_trial
from knugi.sources.retirement import missing_pages, retire
from knugi.sources.source_findings import HOLDING_CODES, findings_of
from knugi.tasks.ending import cancel
from knugi.tasks.faults import contained

PREVIEW_LIFE = timedelta(hours=6)
_SOURCE_CHANGED, _PATTERNS_CHANGED = Message("Changed the URL source"), Message("Changed the patterns")


def keep_source(
    product: Product, address: str, *, column: str = "", encoding: str = "", follow_links: bool = False
) -> Source:
    """`address` has been through `check_source`. What another source listed before stays, and has not "left"."""
    with exclusive():
        source = Source.of(product)
        before = values_of(source)
        if source.pk and not source.reads(address, column):
            for task in syncs_of(product).live():
                cancel(task, Message("The product's source was changed."))
            product.pages.exclude(listed_in=0, unlisted_at=None).update(listed_in=0, unlisted_at=None)
            close(findings_of(product.pk))
            source.synced_on, source.filled_sitemaps = None, []
            stop_following(product)
        source.address, source.column, source.follow_links = address, column, follow_links
        source.encoding = encoding
        source.save()
        record(product, _SOURCE_CHANGED, before, values_of(source))
    return source


def follow_site_address(product: Product, before: str) -> Message | None:
    """The site address was `before`. A source on that site changes with it, and the message says so.

    The former site's pages are retired once the new one has been read, so that a mistyped address loses nothing.
    """
    source = Source.of(product)
    if not (before and product.address and is_web(source.address)) or origin_of(source.address) != origin_of(before):
        return None
    address = product.address if source.address == before else origin_of(product.address) + target_of(source.address)
    if address == source.address:
        return None
    of_site = Q(url__startswith=f"{origin_of(before)}/") | Q(listed_in=FORMER_SITE)
    former = list(product.pages.current().filter(of_site, from_source=True).values_list("pk", flat=True))
    keep_source(product, address, column=source.column, encoding=source.encoding, follow_links=source.follow_links)
    for ids in batched(former, BATCH):
        product.pages.filter(pk__in=ids).update(listed_in=FORMER_SITE)
    return Message("The URL source is now %(source)s too. The next sync reads it.", source=shown(address))


def drop_source(product: Product) -> None:
    """Its pages and the patterns stay."""
    keep_source(product, "")
    stop_following(product)


def follow_links(product: Product, start_page: str, folder: str) -> None:
    """From now on its crawls discover the pages in this folder of the site."""
    with exclusive():
        Discovery.objects.update_or_create(product=product, defaults={"start": start_page, "folder": folder})
        source = Source.of(product)
        if not Patterns(source.include, source.exclude).excludes(start_page):
            add_on_trial(product, [start_page])  # it is a page already, unless the include patterns leave it out


def stop_following(product: Product) -> None:
    """What `follow_links` began. Without the product's own discovery, the pages that it found stay as any others."""
    if (following := Discovery.objects.filter(product=product).exclude(start="")).exists():
        with exclusive():
            following.update(start="", folder="")
            product.pages.filter(discovered=True, product__discover=False).update(discovered=False)


def set_patterns(product: Product, *, include: str | None = None, exclude: str | None = None) -> Source:
    """Each is one pattern a line. One that is not given stays as it is."""
    with exclusive():
        source = Source.of(product)
        before = values_of(source)
        for name, text in {"include": include, "exclude": exclude}.items():
            if text is not None:
                read_patterns(text)
                setattr(source, name, "\n".join(filter(None, map(str.strip, text.splitlines()))))
        source.save()
        record(product, _PATTERNS_CHANGED, before, values_of(source))
        # No sync knows these pages. They come back by their links if the patterns let them in again.
        patterns, discovered = Patterns(source.include, source.exclude), product.pages.current().filter(discovered=True)
        for ids in batched([pk for pk, url in discovered.values_list("pk", "url") if not patterns.allows(url)], BATCH):
            retire(ids)
    return source


def is_edited_since(product: Product, moment: datetime) -> bool:
    """Whether its source or its patterns have been changed."""
    edits = HistoryEntry.objects.about(product).filter(made_at__gt=moment).values_list("action", flat=True)
    return any(action in (_SOURCE_CHANGED.dump(), _PATTERNS_CHANGED.dump()) for action in edits)


def retire_missing(product: Product, *, at_most: int | None = None) -> int:
    """Confirm that the source is right. Returns how many pages were retired.

    `at_most` is the number that the user was shown. The next sync imports any addresses that took the pages' place.
    """
    with exclusive():
        ids = list(missing_pages(product.pk).values_list("pk", flat=True))
        if not ids:
            raise Refusal("No page of %(product)s is waiting to be retired.", product=product.name)
        if syncs_of(product).live().exclude(started_at=None).exists():
            raise Refusal("The source is being read. Look again when that has ended.")
        if at_most is not None and len(ids) > at_most:
            raise Refusal("More pages have left the source since this screen was opened. Look at them first.")
        count = sum(map(retire, batched(ids, BATCH)))
        close(findings_of(product.pk).filter(code__in=HOLDING_CODES))
        record(product, Message("Retired pages that had left the source: %(count)s", count=count))
    return count


def syncs_of(product: Product) -> TaskQuerySet[Task]:
    return Task.objects.filter(product=product, kind=Task.Kind.IMPORT, options__sync=True)


def readings_of(product: Product) -> TaskQuerySet[Task]:
    """The imports that have read a kept source to its end."""
    readings = Task.objects.filter(Q(options__sync=True) | Q(options__keep=True, options__dry_run=False))
    return readings.filter(product=product, kind=Task.Kind.IMPORT, state=Task.State.SUCCEEDED)


def start_sync(product: Product, *, options: dict[str, Any] | None = None, **fields: Any) -> Task:
    """Queue a reading of the kept source, or return the one that is under way."""
    with exclusive():
        source = Source.of(product)
        if not source.address:
            raise Refusal("%(product)s keeps no source.", product=product.name)
        if live := syncs_of(product).live().first():
            Task.objects.filter(pk=live.pk).update(not_before=None)
            return live
        options = {"sync": True, "source": source.address} | (options or {})
        return Task.objects.create(kind=Task.Kind.IMPORT, product=product, options=options, **fields)


def start_sync_for(run: Run, options: dict[str, Any] | None = None) -> Task | None:
    """Queue a sync that the run's worker takes on. None if the product keeps no source."""
    with exclusive():
        if not Source.of(run.product).address:
            return None
        sync = start_sync(run.product, options=options, trigger=Task.Trigger.CRON)
        Task.objects.filter(pk=sync.pk, worker=None).update(worker=run.worker_id)
        return sync


def start_due_syncs(now: datetime) -> list[Task]:
    """The syncs that a pass should wait for. One that fails leaves its day unsynced, so the next pass tries again."""
    with contained(None, Message("Clearing old previews")):
        clear_uploads(now)
    tasks = []
    sources = Source.objects.kept().exclude(address="")
    for source in sources.select_related("product__schedule").order_by("product_id"):
        with contained(source.product, Message("Starting the sync")):
            today = source.product.schedule.today(now)
            if source.synced_on != today and _is_due(source.product, now):
                with exclusive():
                    if sources.filter(pk=source.pk).exclude(synced_on=today).exists():
                        day = {"day": today.isoformat()}
                        tasks.append(start_sync(source.product, options=day, trigger=Task.Trigger.CRON))
    return tasks


def _is_due(product: Product, now: datetime) -> bool:
    """A first crawl may last as long as its source fails. So after a day, that is tried only daily between run days."""
    schedule = product.schedule
    if schedule.why_not_due(now):
        return False
    failed_today = syncs_of(product).filter(state=Task.State.FAILED, options__day=schedule.today(now).isoformat())
    return not (
        schedule.is_first_crawl_day(now) and now - product.created_at > timedelta(days=1) and failed_today.exists()
    )


def clear_uploads(now: datetime) -> None:
    """Forget the previews that nobody confirmed, and the files of imports that failed."""
    stale = Upload.objects.filter(task__finished_at__lt=now - PREVIEW_LIFE)
    if stale.exists():
        with exclusive():
            stale.delete()
