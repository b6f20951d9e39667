"""Collecting the URLs of one import from its documents. No page is touched until all is read."""

import time

from knugi.messages import Message, Refusal
from knugi.models import TaskLine
from knugi.net.patterns import Patterns, not_matching
from knugi.net.urls import readable, target_of
from knugi.sources.formats import MAX_URLS, Child, Listed, Rejected, Retired, read_document
from knugi.sources.found_urls import Found, FoundUrls, document_number
from knugi.sources.summary import ImportSummary
from knugi.tasks.work import Work

MAX_NOTES = 1000


class TooMany(Refusal):
    """Ends the whole import, whichever of its documents was being read."""


class UrlCollector:
    """`hurry` is the seconds after which it settles for what it has."""

    def __init__(self, work: Work, found_urls: FoundUrls, patterns: Patterns, hurry: float | None) -> None:
        self.work = work
        self.found_urls = found_urls
        self.patterns = patterns
        self.unmatched_patterns = patterns.include
        self.outcome = ImportSummary()
        self.folder = "/"  # the part of the site that is wanted
        self.encoding = ""  # of every document, if the user has named one
        self.partial_reason: Message | None = None  # the first of them
        self.filled_sitemaps: list[str] = []
        self.has_read_a_sitemap = False  # though perhaps an empty one
        self._deadline = None if hurry is None else time.monotonic() + hurry
        self._notes: list[Message] = []
        self._noted = 0

    @property
    def mentions(self) -> int:
        return len(self.found_urls) + self.outcome.excluded + self.outcome.marked_retired

    def out_of_time(self) -> bool:
        if self._deadline and self.found_urls and time.monotonic() > self._deadline:
            self.outcome.hurried = self.outcome.partial = True
        return self.outcome.hurried

    def in_folder(self, url: str) -> bool:
        return self.folder == "/" or target_of(url).startswith(self.folder)

    def take(self, found: Found) -> None:
        if self.unmatched_patterns:
            self.unmatched_patterns = not_matching(self.unmatched_patterns, found.url)
        if self.in_folder(found.url) and self.patterns.allows(found.url):
            self.found_urls.add(found)
        else:
            self.outcome.count("excluded", [found.url])
        self._check_count(len(self.found_urls) > MAX_URLS)

    def document(
        self, data: bytes, children: list[str], *, column: str = "", url: str | None = None, content_type: str = ""
    ) -> None:
        """Take a document's pages, and append the sitemaps that it names to `children`.

        What was taken before a `Refusal` stays.
        """
        document = read_document(
            data, column=column or None, base=url, content_type=content_type, encoding=self.encoding
        )
        self.outcome.encoding = self.outcome.encoding or document.encoding
        listed_in = 0 if document.is_feed else document_number(url)
        count = refused = 0
        try:
            for entry in document:
                count += 1
                if isinstance(entry, Listed):
                    self.take(Found(entry.url, entry.lastmod, listed_in))
                elif isinstance(entry, Child):
                    children.append(entry.url)
                elif isinstance(entry, Retired):
                    self.outcome.marked_retired += 1
                else:
                    refused += 1
                    self._refuse(entry, url)
                self.work.progress(len(self.found_urls))
        except Refusal:
            self._check_count(count >= MAX_URLS)
            raise
        # An empty sitemap is a sound one. Other text without a URL is more likely a server's apology.
        if count == refused and (count or not document.root):
            raise Refusal("There is no URL in it. Each must start with http:// or https://.")
        if url and document.root:
            self.has_read_a_sitemap = True
            self.filled_sitemaps += [url] if count else []

    def fail(self, reason: Message) -> None:
        """A sitemap was not read to its end."""
        self.outcome.failed += 1
        self.mark_partial(reason)
        self.note(reason)

    def mark_partial(self, reason: Message) -> None:
        self.outcome.partial = True
        self.partial_reason = self.partial_reason or reason

    def note(self, message: Message) -> None:
        self._noted += 1
        if self._noted <= MAX_NOTES:
            self._notes.append(message)

    def write_notes(self) -> None:
        if self._noted > MAX_NOTES:
            self._notes.append(Message("Further lines that are not shown: %(count)s.", count=self._noted - MAX_NOTES))
        with self.work.transaction():
            TaskLine.objects.bulk_create(TaskLine(task=self.work.task, message=note.dump()) for note in self._notes)
        self._notes, self._noted = [], 0

    def _refuse(self, entry: Rejected, url: str | None) -> None:
        self.outcome.refused += 1
        values = {"line": entry.line, "text": entry.text, "reason": entry.reason}
        if url:
            reason = Message("%(url)s, line %(line)s: “%(text)s” was refused. %(reason)s", url=readable(url), **values)
        else:
            reason = Message("Line %(line)s: “%(text)s” was refused. %(reason)s", **values)
        self.mark_partial(reason)
        self.note(reason)

    def _check_count(self, too_many: bool) -> None:
        if too_many:
            raise TooMany("One import takes at most %(limit)s URLs, so nothing was added.", limit=f"{MAX_URLS:,}")
