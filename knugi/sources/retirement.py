"""Which pages have left a product's source."""

from collections.abc import Sequence

from django.db import connection

from knugi.db.bulk import batched
from knugi.findings.store import close
from knugi.models import Finding, Page
from knugi.models.sources import Source
from knugi.net.patterns import Patterns
from knugi.sources.found_urls import Found
from knugi.sources.pages import BATCH
from knugi.sources.summary import ImportSummary
from knugi.tasks.work import Work

# A page that was deleted a moment ago selects nothing, where a plain insert would fail.
_ENROL = "INSERT INTO source_pages (source_id, page_id) SELECT %s, id FROM pages WHERE id = %s ON CONFLICT DO NOTHING"


class ListedPages:
    """The pages that the source listed before, ticked off as a sync finds them again.

    A file that was imported by hand and is now kept `takes_over` the pages that it lists.
    """

    def __init__(self, source: Source, *, takes_over: bool = False) -> None:
        self._takes_over = takes_over
        self._source = source
        self._entries = Source.pages.through.objects.filter(source=source)
        self._missing = set(self._entries.values_list("page", flat=True).iterator())
        self._saw_a_list = False

    def tick(self, found: Sequence[Found]) -> None:
        """Call this inside `exclusive()`, once these URLs have their pages."""
        pages = Page.objects.filter(product=self._source.product_id, url__in=[each.url for each in found])
        ids = dict(pages.values_list("url", "pk"))
        listed = {ids[each.url] for each in found if each.exhaustive and each.url in ids}
        self._saw_a_list |= bool(listed)
        if self._takes_over:
            pages.update(from_source=True)
        with connection.cursor() as cursor:
            cursor.executemany(_ENROL, [(self._source.pk, pk) for pk in sorted(listed - self._missing)])
        self._missing.difference_update(ids.values())

    def close(self, work: Work, outcome: ImportSummary, patterns: Patterns) -> None:
        """Let the missing pages go. A reading that was partial, or that found no list of pages, proves nothing."""
        if outcome.partial or not self._saw_a_list:
            return
        for ids in batched(sorted(self._missing), BATCH):
            with work.transaction():
                gone = Page.objects.filter(pk__in=ids, from_source=True).current()
                # An excluded page has not left the site, and its owner does not want it fetched again.
                unwanted = [pk for pk, url in gone.values_list("pk", "url") if not patterns.allows(url)]
                outcome.retired += gone.filter(pk__in=unwanted).update(retired=True, leaving=False)
                close(Finding.objects.filter(page__in=unwanted))
                outcome.leaving += gone.update(leaving=True)
                self._entries.filter(page__in=ids).delete()
