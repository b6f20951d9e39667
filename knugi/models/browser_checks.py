"""What the browser check remembers. Rows are overwritten, so neither table grows with time."""

from django.db import models

from knugi.models.pages import CompactJSON, Page
from knugi.models.products import Product


class BrowserCheck(models.Model):
    """Of the front page or of one group. The same page stands for a group for as long as it can."""

    page = models.OneToOneField(Page, models.CASCADE, related_name="browser_check")
    product = models.ForeignKey(Product, models.CASCADE, related_name="browser_checks")
    # When the page was last opened, whatever came of it.
    visited_at = models.DateTimeField(null=True)
    # The last sound visit and, while there is a break, the first that showed it. Each is a stored `Visit`.
    sound = models.JSONField(null=True, encoder=CompactJSON)
    sound_at = models.DateTimeField(null=True)
    sound_screenshot = models.BinaryField(default=b"")
    broken = models.JSONField(null=True, encoder=CompactJSON)
    broken_at = models.DateTimeField(null=True)
    broken_screenshot = models.BinaryField(default=b"")
    # At the last visit: the page's fingerprint, and the digests of its files by their address without a query.
    # A file that differs at each request has none.
    fingerprint = models.BigIntegerField(null=True)
    files = models.JSONField(default=dict)
    # The latest changes of fingerprints that have been looked into, and the latest script errors that are known.
    changes = models.JSONField(default=list)
    errors = models.JSONField(default=list)

    class Meta:
        db_table = "browser_checks"
        default_permissions = ()

    def __str__(self) -> str:
        return f"browser check of page {self.page_id}"


class PageFingerprint(models.Model):
    """Of a page's scripts, styles and headers at its last crawl."""

    page = models.OneToOneField(Page, models.CASCADE, primary_key=True, related_name="fingerprint")
    product = models.ForeignKey(Product, models.CASCADE, related_name="+", db_index=False)
    value = models.BigIntegerField()
    # The difference from the one before, until the browser check has looked into it.
    change = models.BigIntegerField(null=True)

    class Meta:
        db_table = "page_fingerprints"
        default_permissions = ()
        indexes = [models.Index(fields=["product"], condition=models.Q(change__isnull=False), name="changed_code")]

    def __str__(self) -> str:
        return f"fingerprint of page {self.pk}"
