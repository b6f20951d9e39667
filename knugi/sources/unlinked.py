"""Pages that only links or a feed ever named. Such a source lists no whole site, so only failing pages can leave it."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from knugi.audit.thresholds import UNLINKED_DAYS
from knugi.models.sources import Source
from knugi.sources.collector import UrlCollector
from knugi.sources.listed_pages import MissingPage


def unlinked_failures(source: Source, collector: UrlCollector) -> list[MissingPage]:
    """Those that answered with an error when they were last crawled, and that the reading did not come across."""
    if all(found.exhaustive for found in collector.found_urls):
        return []
    failing = source.product.pages.current().filter(from_source=True, leaving=False, verdict="http_error")
    if not collector.followed_all_links:
        # If such a page came back it might not be found again, so it is given time.
        long_ago = timezone.now() - timedelta(days=UNLINKED_DAYS)
        failing = failing.filter(Q(good_at__lt=long_ago) | Q(good_at=None, added_at__lt=long_ago))
    pages = map(MissingPage._make, failing.exclude(pk__in=source.pages.all()).values_list("pk", "url", "held"))
    return [page for page in pages if page.url not in collector.found_urls]
