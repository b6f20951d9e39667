"""What many pages lost or gained together. `site_changes/recording.py` writes these rows."""

from django.db import models

from knugi.models.pages import Page
from knugi.models.products import Product, ScopedQuerySet


class SiteChange(models.Model):
    """One deploy, however many runs it takes to see all of it."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="site_changes", db_index=False)
    # It happened between these two.
    last_good_at = models.DateTimeField()
    seen_at = models.DateTimeField()
    # The start of the run or the sync that saw it first.
    run_started_at = models.DateTimeField()
    # When it got its latest item, and its latest page.
    found_at = models.DateTimeField()
    grown_at = models.DateTimeField()
    # The pages that the site had before it.
    site_size = models.IntegerField(default=0)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "site_changes"
        default_permissions = ()  # those of changes apply
        indexes = [models.Index(fields=["product", "seen_at"], name="site_changes_by_time")]

    def __str__(self) -> str:
        return f"site change at {self.seen_at}"


class SiteChangeItem(models.Model):
    """One thing that a site change did, such as the loss of a form. Its counts outlast its pages."""

    site_change = models.ForeignKey(SiteChange, models.CASCADE, related_name="items")
    # The values of a `site_changes.items.Item`.
    field = models.TextField()
    verb = models.CharField(max_length=10)
    value = models.TextField(blank=True)
    before = models.TextField(blank=True)
    after = models.TextField(blank=True)
    # Pairs of a page group's id, or null, and the number of its pages that have the item.
    hits = models.JSONField(default=list)
    # A stored `Message`, such as "24 of 24 pages like /item/*".
    reach = models.JSONField(default=list)
    # Some of the pages that could have it have not been crawled since.
    is_partial = models.BooleanField(default=False)

    class Meta:
        db_table = "site_change_items"
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.field} {self.verb} {self.value}"

    @property
    def page_count(self) -> int:
        return sum(count for _group, count in self.hits)


class SiteChangePage(models.Model):
    item = models.ForeignKey(SiteChangeItem, models.CASCADE, related_name="pages", db_index=False)
    page = models.ForeignKey(Page, models.CASCADE, related_name="site_changes")
    # The same as that of the page's own changes.
    seen_at = models.DateTimeField()

    class Meta:
        db_table = "site_change_pages"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["item", "page"], name="page_once_per_item")]

    def __str__(self) -> str:
        return f"page {self.page_id} of item {self.item_id}"


class SiteChangeCursor(models.Model):
    """The ids of the last change and the last new page that a product's site changes have taken in."""

    product = models.OneToOneField(Product, models.CASCADE, primary_key=True, related_name="+")
    last_change = models.BigIntegerField()
    last_page = models.BigIntegerField()

    class Meta:
        db_table = "site_change_cursors"
        default_permissions = ()

    def __str__(self) -> str:
        return f"site changes of product {self.pk}"


class ReportedChanges(models.Model):
    """What the report of an ended month says has changed. It outlasts the site changes themselves."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="+", db_index=False)
    # The first day of a month in the product's time zone.
    month = models.DateField()
    # For each site change that is listed, its time and its lines as stored `Message`s.
    listed = models.JSONField()
    count = models.IntegerField()

    class Meta:
        db_table = "reported_changes"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "month"], name="changes_reported_once")]

    def __str__(self) -> str:
        return f"changes of product {self.product_id} in {self.month:%Y-%m}"
