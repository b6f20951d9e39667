"""Judging a new reading of a kept source: which pages have left it, and what is wrong with it."""

from django.db.models import QuerySet
from django.utils import timezone

from knugi.audit import Problem
from knugi.messages import Message
from knugi.models import Page
from knugi.models.sources import Source
from knugi.net.urls import readable
from knugi.sources.collector import UrlCollector
from knugi.sources.floods import hold_back_floods
from knugi.sources.listed_pages import ListedPages, MissingPage
from knugi.sources.other_hosts import replaced_pages
from knugi.sources.retirement import are_many_of, held_pages, in_bulk
from knugi.sources.sampling import sample
from knugi.sources.source_findings import HOLDING_CODES, PARTIAL_CODES, SourceFindings


class SourceReview:
    """Call `screen` before the reading is stored, and `conclude` after. `conclude_failure` stands for both."""

    def __init__(self, collector: UrlCollector, listed: ListedPages) -> None:
        self._collector, self._outcome, self._work = collector, collector.outcome, collector.work
        self._listed, self._source = listed, listed.source
        self._findings = SourceFindings(listed.source)
        self._newly_missing = [page for page in listed.missing if page.is_new]
        self._now = timezone.now()
        self._replaced: dict[str, list[MissingPage]] = {}
        self._has_shrunk = False

    def screen(self) -> None:
        """Tell whether the reading is partial, and take other hosts' addresses and an intruder's pages out of it."""
        if self._newly_missing and not any(found.listed_in for found in self._collector.found_urls):
            reason = Message("No sitemap or list names a page of the product any more.")
            self._has_shrunk = True
            self._collector.mark_partial(reason)
            self._collector.note(reason)
        reported = self._findings.values_of("source_other_host").get("origin", "")
        self._replaced = replaced_pages(self._collector, self._listed, reported)
        for origin in self._replaced:
            count = self._collector.found_urls.discard_origin(origin)
            self._collector.note(
                Message("Addresses at %(host)s were not imported: %(count)s.", host=readable(origin), count=count)
            )
        hold_back_floods(self._collector, self._listed)

    def conclude(self) -> None:
        self._outcome.of_former_site = self._listed.leave_former_site()
        if self._outcome.hurried:  # the full reading follows
            return
        listed, is_whole = self._listed, not self._outcome.partial
        if self._replaced:
            self._report_other_host()
        elif is_whole:
            listed.mark(listed.missing, self._now)
            self._ask_about_held_pages()
        elif all(page.is_new for page in listed.missing):
            self._findings.end(HOLDING_CODES, fixed=listed.some_are_back)
        if is_whole:
            self._outcome.retired += listed.let_go()
            listed.mark_unnamed(self._now)
            self._findings.end(PARTIAL_CODES, fixed=True)
        else:
            self._report_partial()
        with self._work.transaction():
            self._findings.save(first=not listed.origins)
            filled = {*self._collector.filled_sitemaps, *(() if is_whole else self._source.filled_sitemaps)}
            Source.objects.filter(pk=self._source.pk).update(filled_sitemaps=sorted(filled))
        if self._replaced:  # only now, since it is the finding that keeps a few such pages watched
            missing = listed.missing if is_whole else [page for each in self._replaced.values() for page in each]
            listed.mark(missing, self._now)
            self._outcome.held = len(missing)

    def conclude_failure(self, reason: Message) -> None:
        """The source answered with a sitemap, and still gave no page."""
        self._collector.mark_partial(reason)
        self._has_shrunk = True
        self._report_partial()
        with self._work.transaction():
            self._findings.save(first=not self._listed.origins)

    def _are_many(self, count: float) -> bool:
        return are_many_of(count, self._source.product_id)

    def _report_other_host(self) -> None:
        origin, pages = max(self._replaced.items(), key=lambda each: len(each[1]))
        replaced = {page for each in self._replaced.values() for page in each}
        values = {"origin": readable(origin), "url": pages[0].url, "count": len(replaced)}
        has_grown = self._are_many(sum(page.is_new for page in replaced))
        self._findings.end(HOLDING_CODES, fixed=False)
        self._findings.report(Problem("source_other_host", "", values), anew=has_grown)

    def _ask_about_held_pages(self) -> None:
        """Once they answer. A question that stands is asked anew only when more pages leave in bulk."""
        held, asked = held_pages(self._source.product_id), self._findings.values_of("source_lost_pages")
        new = held.filter(unlisted_at=self._now)
        count = self._outcome.held = held.count()
        self._outcome.leaving = max(0, len(self._newly_missing) - new.count())
        self._findings.end(HOLDING_CODES, fixed=self._listed.some_are_back)
        if url := self._live_example(in_bulk(new, self._source.product_id) if asked else held):
            self._findings.report(Problem("source_lost_pages", "", {"url": url, "count": count}), anew=True)
        elif asked and count:
            self._findings.report(Problem("source_lost_pages", "", asked | {"count": count}))

    def _live_example(self, pages: QuerySet[Page]) -> str | None:
        """One of the pages that still answer. Of many pages, many must seem to."""
        if not (urls := list(pages.values_list("url", flat=True))):
            return None
        seen = sample(self._work, self._source.product, urls)
        is_enough = not self._are_many(len(urls)) or self._are_many(len(urls) * len(seen.live) / seen.tried)
        return seen.live[0] if seen.live and is_enough else None

    def _report_partial(self) -> None:
        """A refused entry or two is a warning. A sitemap that fails, or many pages that cannot leave, is an error."""
        count = 0 if self._replaced else len(self._newly_missing)
        told = self._findings.values_of("source_unreadable")
        is_error = self._outcome.failed or self._has_shrunk or self._are_many(count)
        is_warning = self._replaced or not (is_error or (told and count))
        assert self._collector.partial_reason
        values = {"reason": self._collector.partial_reason.dump(), "count": count}
        self._findings.end(PARTIAL_CODES, fixed=bool(is_warning and not self._replaced))
        self._findings.report(
            Problem("source_partial" if is_warning else "source_unreadable", "", values),
            anew=self._are_many(count - told.get("count", count)),
        )
        self._outcome.reported = not is_warning
