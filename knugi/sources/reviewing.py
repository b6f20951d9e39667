"""Judging a new reading of a kept source: what becomes of the pages that it lacks, and what is wrong with it."""

from knugi.audit import Problem
from knugi.messages import Message
from knugi.models.sources import Source
from knugi.net.urls import readable
from knugi.sources.collector import UrlCollector
from knugi.sources.links import unlinked_failures
from knugi.sources.listed_pages import ListedPages, MissingPage
from knugi.sources.other_hosts import replaced_pages
from knugi.sources.sampling import sample
from knugi.sources.source_findings import HOLDING_CODES, PARTIAL_CODES, SourceFindings


class SourceReview:
    """Call `screen` before the reading is stored, and `conclude` after. `conclude_failure` stands for both."""

    def __init__(self, collector: UrlCollector, listed: ListedPages) -> None:
        self._collector, self._outcome, self._work = collector, collector.outcome, collector.work
        self._listed, self._source = listed, listed.source
        self._findings = SourceFindings(listed.source)
        self._newly_missing = [page for page in listed.missing if not page.held]
        self._replaced: dict[str, list[MissingPage]] = {}
        self._has_shrunk = False

    def screen(self) -> None:
        """Tell whether the reading is partial, and take other hosts' addresses out of it."""
        if self._newly_missing and (reason := self._what_vanished()):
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

    def conclude(self) -> None:
        if self._outcome.hurried:  # the full reading follows
            return
        if self._replaced:
            self._hold_replaced()
        elif not self._outcome.partial:
            self._hold_or_let_go()
        elif not any(page.held for page in self._listed.missing):
            self._findings.end(HOLDING_CODES, fixed=self._listed.held_are_back)
        if self._outcome.partial:
            self._report_partial()
        else:
            self._outcome.retired += self._listed.retire_excluded()
            self._listed.hold(unlinked_failures(self._source, self._collector))
            self._findings.end(PARTIAL_CODES, fixed=True)
        with self._work.transaction():
            self._findings.save(first=not self._listed.origins)
            self._remember()

    def conclude_failure(self, reason: Message) -> None:
        """The source answered with a sitemap, and still gave no page."""
        self._collector.mark_partial(reason)
        self._has_shrunk = True
        self._report_partial()
        with self._work.transaction():
            self._findings.save(first=not self._listed.origins)

    def _what_vanished(self) -> Message | None:
        if self._source.robots_named_sitemaps and not self._collector.robots_named_sitemaps:
            return Message("robots.txt no longer names a sitemap that lists pages.")
        if not any(found.exhaustive for found in self._collector.found_urls):
            return Message("No sitemap or list names a page of the product any more.")
        return None

    def _hold_replaced(self) -> None:
        origin, pages = max(self._replaced.items(), key=lambda each: len(each[1]))
        replaced = {page for each in self._replaced.values() for page in each}
        held = [page for page in self._listed.missing if page.held or page in replaced or not self._outcome.partial]
        values = {"origin": readable(origin), "url": pages[0].url, "count": len(replaced)}
        has_grown = self._listed.are_many(sum(not page.held for page in replaced))
        self._findings.end(HOLDING_CODES, fixed=False)
        self._findings.report(Problem("source_other_host", "", values), anew=has_grown)
        self._hold(held)

    def _hold_or_let_go(self) -> None:
        listed, new = self._listed, self._newly_missing
        asked = self._findings.values_of("source_lost_pages")
        emptied = not set(self._collector.empty_sitemaps).isdisjoint(self._source.filled_sitemaps)
        earlier = [page for page in listed.missing if page.held]
        # What the user has been asked about waits for the answer, unless the source has been mended.
        if not (listed.are_many(len(earlier)) or (asked and not listed.held_are_back)):
            earlier = []
        if not (emptied or listed.are_many(len(new))):
            new = []
        held = earlier + new
        self._findings.end(HOLDING_CODES, fixed=listed.held_are_back)
        if url := self._live_example(new if asked else held, any_will_do=emptied):
            self._findings.report(Problem("source_lost_pages", "", {"url": url, "count": len(held)}), anew=True)
        elif asked and earlier:
            self._findings.report(Problem("source_lost_pages", "", asked | {"count": len(held)}))
        self._hold(held)
        self._outcome.leaving += listed.let_go(sorted(set(listed.missing) - set(held)))

    def _live_example(self, pages: list[MissingPage], *, any_will_do: bool) -> str | None:
        """One of the pages that still answer, if there are many such."""
        if not pages:
            return None
        seen = sample(self._work, self._source.product, pages)
        is_enough = any_will_do or self._listed.are_many(len(pages) * len(seen.live) / seen.tried)
        return seen.live[0] if seen.live and is_enough else None

    def _hold(self, pages: list[MissingPage]) -> None:
        self._listed.hold(pages)
        self._outcome.held = len(pages)

    def _report_partial(self) -> None:
        """A refused entry or two is a warning. A sitemap that fails, or many pages that cannot leave, is an error."""
        count = 0 if self._replaced else len(self._newly_missing)
        told = self._findings.values_of("source_unreadable")
        is_error = self._outcome.failed or self._has_shrunk or self._listed.are_many(count)
        is_warning = self._replaced or not (is_error or (told and count))
        assert self._collector.partial_reason
        values = {"reason": self._collector.partial_reason.dump(), "count": count}
        self._findings.end(PARTIAL_CODES, fixed=bool(is_warning and not self._replaced))
        self._findings.report(
            Problem("source_partial" if is_warning else "source_unreadable", "", values),
            anew=self._listed.are_many(count - told.get("count", count)),
        )
        self._outcome.reported = not is_warning

    def _remember(self) -> None:
        """A partial reading takes nothing away from what the next one is compared with."""
        filled, named = self._collector.filled_sitemaps, self._collector.robots_named_sitemaps
        if self._outcome.partial and self._listed.missing:
            filled, named = [*filled, *self._source.filled_sitemaps], named or self._source.robots_named_sitemaps
        source = Source.objects.filter(pk=self._source.pk)
        source.update(filled_sitemaps=sorted(set(filled)), robots_named_sitemaps=named)
