"""The one function behind every import, load and sync.

A task's options say what to read: a `source` address, the `file` that is its upload, or with `sync` the kept source.
"""

import zlib
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import date

from django.utils import timezone

from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.history import record_pages
from knugi.messages import Message, Refusal
from knugi.models import Product, Task
from knugi.models.sources import Source, Upload
from knugi.net.patterns import Patterns
from knugi.sources.addresses import is_web, shown
from knugi.sources.collector import UrlCollector
from knugi.sources.found_urls import FoundUrls
from knugi.sources.listed_pages import ListedPages
from knugi.sources.pages import BATCH, Batch
from knugi.sources.read_source import SourceSpec, read_source
from knugi.sources.reviewing import SourceReview
from knugi.sources.summary import ImportSummary
from knugi.sources.syncing import follow_links, keep_source, stop_following
from knugi.storage import fill_address
from knugi.tasks.work import Stopped, Work

# Somebody waits for a new site's first crawl, so its first reading settles for what it finds in this time.
HURRY_SECONDS = 15


def perform(work: Work) -> None:
    with closing(FoundUrls()) as found_urls:
        _Import(work, found_urls).run()


class _Import:
    def __init__(self, work: Work, found_urls: FoundUrls) -> None:
        self.work, self.task, self.options = work, work.task, work.task.options
        self.product = Product.objects.find(self.task.product_id or 0)
        self.source = Source.of(self.product)
        self.dry_run = bool(self.options.get("dry_run"))
        self.upload = Upload.objects.filter(task=self.task)
        hurry = HURRY_SECONDS if self.options.get("first_crawl") else None
        self.collector = UrlCollector(work, found_urls, Patterns(self.source.include, self.source.exclude), hurry)
        self.collector.encoding = self.source.encoding if self.options.get("sync") else self.options.get("encoding", "")

    def run(self) -> None:
        if self.task.output.get("concluded"):  # started again after a crash, with nothing left to do
            return
        try:
            broken = self._read()
        except Refusal as refusal:
            self._review_failure(refusal)
            raise
        if broken and self.dry_run and self.task.owner_id:  # whoever sees the preview may settle for its first part
            self.work.log(broken.message)
            broken = None
        listed = self._listed_pages()
        try:
            self._apply(listed)
            self._follow(is_kept=bool(listed))
            self._conclude(broken)
        except Stopped:
            with exclusive():  # the pages that it has added stay, unless it stopped because the product was deleted
                if Product.objects.kept().filter(pk=self.product.pk).exists():
                    self._record()
            raise
        if broken:
            raise broken

    def _apply(self, listed: ListedPages | None) -> None:
        if listed and not (self.dry_run or self.options.get("confirmed")):
            review = SourceReview(self.collector, listed)
            review.screen()
            self.collector.write_notes()
            self._store(listed)
            review.conclude()
        else:
            # Confirming a preview only adds. By then its list may be too old to say that a page has left.
            self.collector.outcome.missing = len(listed.missing) if listed else 0
            self._store(listed)

    def _follow(self, *, is_kept: bool) -> None:
        outcome = self.collector.outcome
        if self.dry_run:
            return
        if outcome.start_page:
            follow_links(self.product, outcome.start_page, outcome.folder)
        elif is_kept and not outcome.partial:
            stop_following(self.product)

    def _read(self) -> Refusal | None:
        if self.options.get("confirmed") and (upload := self.upload.first()):
            self.collector.found_urls.load(bytes(upload.data))
            self.collector.outcome = replace(previewed := ImportSummary.of(self.task), added=0, known=0, returned=0)
            self.collector.outcome.samples = {"excluded": previewed.samples.get("excluded", [])}
            return None
        self.task.done, self.task.total = 0, None
        try:
            return read_source(self.collector, self.product, self._origin())
        finally:
            self.task.output = self.collector.outcome.dump()
            self.collector.write_notes()

    def _review_failure(self, refusal: Refusal) -> None:
        """A source that gives no sitemap at all is told as a task that failed: its whole host may be down."""
        collector = self.collector
        if self.options.get("sync") and collector.has_read_a_sitemap:
            SourceReview(collector, ListedPages(self.source, collector)).conclude_failure(refusal.message)
            with self.work.transaction():
                self.task.output = collector.outcome.dump()

    def _origin(self) -> SourceSpec:
        column = self.options.get("column") or ""
        if "file" in self.options:
            if not (upload := self.upload.first()):
                raise Refusal("The file is not kept after its import. Import it again.")
            return SourceSpec(name=self.options["file"], data=zlib.decompress(upload.data), column=column)
        if not self.options.get("sync"):
            links, confined = self.options.get("follow_links") or None, self.options.get("confined", True)
            return SourceSpec(
                self._address(self.options["source"]), column=column, follow_links=links, confined=confined
            )
        if not self.source.address:
            raise Refusal("%(product)s keeps no source.", product=self.product.name)
        # A site that has had a sitemap and shows none today is out of order. Its links are no substitute.
        links = self.source.follow_links or (False if self.source.pages.exists() else None)
        return SourceSpec(
            self._address(self.source.address), column=self.source.column, follow_links=links, confined=False
        )

    def _address(self, address: str) -> str:
        if not is_web(address):
            moment = self.task.scheduled_at or timezone.now()
            address = fill_address(address, day=self.product.schedule.today(moment), task=self.task.pk)
        self.work.log(Message("Reading %(source)s", source=shown(address)))
        return address

    def _listed_pages(self) -> ListedPages | None:
        if self.dry_run:
            is_kept = self.options.get("keep") and self.source.reads(self.options["source"], self.options["column"])
            return ListedPages(self.source, self.collector) if is_kept else None
        if self.options.get("keep"):  # only now, so that a mistyped address replaces nothing
            how = {"column": self.options["column"], "follow_links": self.options["follow_links"]}
            how["encoding"] = self.collector.encoding
            with self.work.transaction():
                self.source = keep_source(self.product, self.options["source"], **how)
            if self.product.tasks.filter(options__file=self.source.address).exists():
                self._take_over()
            return ListedPages(self.source, self.collector)
        return ListedPages(self.source, self.collector) if self.options.get("sync") else None

    def _take_over(self) -> None:
        """The pages of a file that was imported by hand become the source's when that file is kept."""
        for found in batched(self.collector.found_urls, BATCH):
            with self.work.transaction():
                self.product.pages.filter(url__in=[each.url for each in found]).update(from_source=True)

    def _store(self, listed: ListedPages | None) -> None:
        found_urls, outcome = self.collector.found_urls, self.collector.outcome
        self.work.progress(0, len(found_urls))
        for found in batched(found_urls, BATCH):
            # Compared under the lock, since a crawl may retire one of the pages at any moment.
            with nullcontext() if self.dry_run else self.work.transaction():
                batch = Batch(self.product, found, by_hand="file" in self.options, kept=bool(listed))
                if not self.dry_run:
                    batch.save()
            outcome.count("added", [each.url for each in batch.new])
            outcome.count("known", batch.known)
            outcome.count("returned", batch.returned)
            self.task.output = outcome.dump()
            self.work.progress(self.task.done + len(found))

    def _conclude(self, broken: Refusal | None) -> None:
        outcome = self.collector.outcome
        # Only the console's dry runs have an owner, who may confirm them.
        preview = self.collector.found_urls.dump() if self.dry_run and self.task.owner_id and not broken else None
        with self.work.transaction():
            outcome.concluded = not broken
            original = self.upload.values_list("data", flat=True).first() if preview else None
            self.upload.delete()
            if preview:
                Upload.objects.create(task=self.task, data=preview, original=original)
            for line in outcome.summary(dry_run=self.dry_run):
                self.task.log(line)
            self._record()
            if "day" in self.options and not broken:
                Source.objects.filter(pk=self.source.pk).update(synced_on=date.fromisoformat(self.options["day"]))
            self.task.output = outcome.dump()

    def _record(self) -> None:
        """For the history of who changed what."""
        outcome = self.collector.outcome
        is_by_hand = self.task.trigger == Task.Trigger.MANUAL and not self.dry_run
        if is_by_hand and any((outcome.added, outcome.returned, outcome.leaving, outcome.retired)):
            action = Message(
                "Imported %(source)s. Pages added: %(added)s. Leaving or retired: %(gone)s.",
                source=self.options.get("file") or shown(self.options.get("source", "")) or Message("a pasted list"),
                added=outcome.added + outcome.returned,
                gone=outcome.leaving + outcome.retired,
            )
            urls = [*outcome.samples.get("added", []), *outcome.samples.get("returned", [])]
            record_pages(self.product, action, urls, outcome.added + outcome.returned)
