"""Pages, and what each crawl of them found."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Self
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.db.locking import ExclusiveDelete
from knugi.models.groups import PageGroup
from knugi.models.products import Product, ScopedQuerySet
from knugi.models.queue import Host
from knugi.models.tasks import Run
from knugi.net.urls import FRONT_PAGES, is_front_page, readable

# A whole title may be longer than PostgreSQL can index. The numbers are in the SQL, or SQLite would not use the index.
_INDEXED = 200
_TITLE_START = models.Func("title", template=f"SUBSTR(%(expressions)s, 1, {_INDEXED})", output_field=models.TextField())


class Outcome(models.TextChoices):
    FETCHED = "fetched", _("Fetched")
    ROBOTS_BLOCKED = "robots_blocked", _("Blocked by robots.txt")
    ADDRESS_BLOCKED = "address_blocked", _("Address not allowed")
    CHALLENGED = "challenged", _("Challenged by a firewall")
    TIMEOUT = "timeout", _("Timed out")
    TOO_LARGE = "too_large", _("Too large")
    ERROR = "error", _("Error")


# The results with a final 2xx answer.
GOOD_ANSWER = models.Q(outcome=Outcome.FETCHED, final_status__range=(200, 299))
# The pages of which the site said, at their last crawl, that they are no more.
GONE = (models.Q(status=404) | models.Q(status=410)) & models.Q(outcome=Outcome.FETCHED.value)
# The pages that a user or their clicks have made key pages. A front page is one in any case.
CHOSEN_AS_KEY = models.Q(marked_as_key=True) | models.Q(key_by_clicks=True)
# As a page's `listed_in`: a file, or a sitemap whose address was not noted.
SOME_DOCUMENT = 1
# As a page's `listed_in`: the source at the product's former site address.
FORMER_SITE = -1
# The pages that are watched only while something links to them.
MAY_LEAVE = models.Q(discovered=True) & ~CHOSEN_AS_KEY & (models.Q(clicks=None) | models.Q(clicks=0))


class CompactJSON(json.JSONEncoder):
    """Japanese text takes half the room unescaped."""

    def __init__(self, **options: Any) -> None:
        options.update(ensure_ascii=False, separators=(",", ":"))
        super().__init__(**options)


class Facts(models.Model):
    """What was read from a page, stored once under its own hash."""

    id = models.UUIDField(primary_key=True)
    data = models.JSONField(encoder=CompactJSON)

    class Meta:
        db_table = "facts"

    def __str__(self) -> str:
        return self.id.hex

    @staticmethod
    def id_of(data: Mapping[str, Any]) -> UUID:
        return UUID(bytes=hashlib.sha256(json.dumps(data, sort_keys=True).encode()).digest()[:16])

    @classmethod
    def forget(cls, ids: Iterable[UUID | None]) -> None:
        """Delete those of these facts that no result or page refers to any more."""
        cls.objects.filter(pk__in=set(ids) - {None}, results=None, pages=None).only("pk").delete()


class PageQuerySet(ScopedQuerySet["Page"]):
    def titled(self, *titles: str) -> Self:
        """Of a very long title, only the start is compared."""
        return self.alias(start=_TITLE_START).filter(start__in=[title[:_INDEXED] for title in titles])

    def current(self) -> Self:
        """Those that are still crawled."""
        return self.filter(retired=False)

    def key(self) -> Self:
        """Those of which `Page.is_key` is true."""
        front_page = f"^https?://[^/]+({'|'.join(map(re.escape, FRONT_PAGES))})$"
        at_front = models.Q(url__regex=front_page) | models.Q(url=models.F("product__address"))
        return self.filter(CHOSEN_AS_KEY | at_front)


class Page(ExclusiveDelete):
    product = models.ForeignKey(Product, models.CASCADE, related_name="pages", verbose_name=_("product"))
    url = models.CharField(_("URL"), max_length=2048)
    # The URL with its Japanese decoded, for searching. Empty when that is the URL itself.
    decoded_url = models.TextField(blank=True)
    host = models.ForeignKey(Host, models.PROTECT, related_name="+", db_index=False)
    added_at = models.DateTimeField(_("added"), default=timezone.now)
    group = models.ForeignKey(PageGroup, models.SET_NULL, null=True, related_name="pages", verbose_name=_("page group"))
    is_sorted = models.BooleanField(default=False, db_default=False)
    # The layout by which it was sorted into its group.
    first_layout = models.IntegerField(null=True)
    marked_as_key = models.BooleanField(_("key page"), default=False, db_default=False)

    # In the period of the product's `SearchFigures`. Null when Search Console has said nothing of the page.
    clicks = models.BigIntegerField(_("clicks"), null=True)
    impressions = models.BigIntegerField(_("impressions"), null=True)
    # It is among the few that bring most clicks.
    key_by_clicks = models.BooleanField(default=False, db_default=False)
    # It brings a real share of the clicks, so it is never taken to be deleted or hidden on purpose.
    much_visited = models.BooleanField(default=False, db_default=False)

    # Not added by hand, so a sync may retire it.
    from_source = models.BooleanField(default=False)
    lastmod = models.DateTimeField(_("last modified"), null=True)
    # The `document_number` of the sitemap or list of the kept source that named it last, or 0.
    listed_in = models.IntegerField(default=0, db_default=0)
    # When a whole reading of the kept source first lacked it. See `sources/retirement.py` for what follows.
    unlisted_at = models.DateTimeField(null=True)
    retired = models.BooleanField(_("retired"), default=False)
    # Only links name it. See `discovery/`.
    discovered = models.BooleanField(default=False, db_default=False)
    # Its first crawl has yet to show that it is a page to watch.
    on_trial = models.BooleanField(default=False, db_default=False)
    # Of a discovered page as it was first read. Pages that differ only in numbers and dates have the same.
    likeness = models.IntegerField(null=True)
    # A hash of the pattern of its address, for `discovery/intake.py`. Null until that needs it.
    pattern = models.BigIntegerField(null=True)
    # Of a page that a spot check found to be new: about when the site was last seen without it.
    absent_at = models.DateTimeField(null=True)

    # Its latest result.
    checked_at = models.DateTimeField(_("last checked"), null=True)
    outcome = models.CharField(_("outcome"), max_length=20, choices=Outcome, blank=True)
    status = models.SmallIntegerField(_("status"), null=True)
    verdict = models.CharField(_("indexability"), max_length=30, blank=True)
    # Its latest result with a final 2xx answer that was the page.
    good_at = models.DateTimeField(null=True)

    # What the next result is compared against.
    facts = models.ForeignKey(Facts, models.PROTECT, null=True, related_name="pages")
    memory = models.JSONField(default=dict)
    title = models.TextField(_("title"), blank=True)
    indexable_when_read = models.BooleanField(default=False)
    # The schema types in its facts, each followed by a line break, so that coverage need not read the facts.
    schema_types = models.TextField(blank=True, default="", db_default="")

    objects = PageQuerySet.as_manager()

    class Meta:
        db_table = "pages"
        verbose_name = _("page")
        verbose_name_plural = _("pages")
        constraints = [models.UniqueConstraint(fields=["product", "url"], name="one_page_per_url")]
        indexes = [
            models.Index(
                fields=["product", "checked_at", "id"], condition=models.Q(retired=False), name="pages_in_crawl_order"
            ),
            # An incident's reach counts a group's pages from this index alone.
            models.Index(fields=["group", "checked_at"], condition=models.Q(retired=False), name="pages_by_group"),
            # With that and these two, a spot check finds its pages without reading the others.
            models.Index(
                fields=["product", "group", "checked_at", "id"],
                condition=models.Q(group=None, retired=False),
                name="pages_in_no_group",
            ),
            models.Index(
                fields=["product", "checked_at"],
                condition=CHOSEN_AS_KEY & models.Q(retired=False),
                name="key_pages",
            ),
            # The forecast counts pages from this index alone.
            models.Index(
                fields=["product", "host", "checked_at", "lastmod", "good_at"],
                condition=models.Q(retired=False),
                name="pages_by_host",
            ),
            # Every run's review looks for these two.
            models.Index(fields=["product"], condition=GONE, name="gone_pages"),
            models.Index(fields=["product"], condition=models.Q(unlisted_at__isnull=False), name="missing_pages"),
            # With these, the review of a few pages' links goes through no others.
            models.Index(
                fields=["product", "verdict"], condition=models.Q(verdict="redirect"), name="redirecting_pages"
            ),
            models.Index(fields=["product", "verdict"], condition=models.Q(status=None), name="pages_without_status"),
            # And with these, nor does discovery.
            models.Index(
                fields=["product", "host", "id"],
                condition=models.Q(discovered=False, retired=False),
                name="listed_pages",
            ),
            models.Index(
                fields=["product", "checked_at"],
                condition=models.Q(discovered=True, retired=False),
                name="discovered_pages",
            ),
            models.Index(
                fields=["likeness", "product"],
                condition=models.Q(likeness__isnull=False, retired=False),
                name="pages_by_likeness",
            ),
            models.Index(_TITLE_START, "product", name="pages_by_title"),
            models.Index(
                fields=["pattern", "product", "on_trial"], condition=models.Q(retired=False), name="pages_by_pattern"
            ),
        ]

    def __str__(self) -> str:
        return readable(self.url)

    @property
    def is_gone(self) -> bool:
        """As `GONE`."""
        return self.status in (404, 410) and self.outcome == Outcome.FETCHED

    @property
    def is_front_page(self) -> bool:
        return is_front_page(self.url, self.product.address)

    @property
    def is_key(self) -> bool:
        """Every regression on a key page is an error."""
        return self.marked_as_key or self.key_by_clicks or self.is_front_page

    @property
    def may_leave(self) -> bool:
        """As `MAY_LEAVE`."""
        return self.discovered and not (self.marked_as_key or self.key_by_clicks or self.clicks)


class Result(models.Model):
    """One page's outcome in one run. There are millions, so a row stays slim."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="results", db_index=False, verbose_name=_("run"))
    page = models.ForeignKey(Page, models.CASCADE, related_name="results", verbose_name=_("page"))
    product = models.ForeignKey(Product, models.CASCADE, related_name="results", verbose_name=_("product"))
    checked_at = models.DateTimeField(_("checked"), db_index=True)
    outcome = models.CharField(_("outcome"), max_length=20, choices=Outcome)
    status = models.SmallIntegerField(_("status"), null=True)
    final_status = models.SmallIntegerField(_("final status"), null=True)
    # The status and the target of each hop.
    redirects = models.JSONField(_("redirects"), default=list)
    cause = models.CharField(_("cause"), max_length=20, blank=True)
    detail = models.TextField(blank=True)
    verdict = models.CharField(_("indexability"), max_length=30)
    elapsed_ms = models.IntegerField(_("time (ms)"))
    size = models.IntegerField(_("size (bytes)"))
    content_type = models.CharField(_("content type"), max_length=100, blank=True)
    facts = models.ForeignKey(Facts, models.PROTECT, null=True, related_name="results")

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "crawl_results"
        verbose_name = _("result")
        verbose_name_plural = _("results")
        constraints = [models.UniqueConstraint(fields=["run", "page"], name="page_recorded_once_per_run")]

    def __str__(self) -> str:
        return str(self.page)

    @property
    def final_url(self) -> str:
        return self.redirects[-1][1] if self.redirects else self.page.url
