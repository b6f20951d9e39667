"""Each page's text in outline and in its versions, what a site's pages repeat, and a few pages' HTML."""

from django.db import models

from knugi.audit.own_text import Repeated
from knugi.extract.reading import BodyText
from knugi.models.pages import Page
from knugi.models.products import Product, ScopedQuerySet
from knugi.net.compression import zstd


class PageText(models.Model):
    """A `BodyText` and an `OwnText`, of the last answer that was the page itself."""

    page = models.OneToOneField(Page, models.CASCADE, primary_key=True, related_name="text")

    prose = models.IntegerField()
    linked = models.IntegerField()
    pieces = models.BinaryField()
    script = models.CharField(max_length=10, blank=True)
    garbled = models.SmallIntegerField()
    asks_password = models.BooleanField()
    drawn_by_script = models.BooleanField()
    layout = models.IntegerField()

    amount = models.IntegerField()
    fingerprint = models.IntegerField(db_index=True)
    excerpt = models.TextField(blank=True)
    # When its longest piece last gave way to another.
    rewritten_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "page_texts"
        default_permissions = ()

    def __str__(self) -> str:
        return self.excerpt

    def outline(self) -> BodyText:
        return BodyText(*(getattr(self, name) for name in BodyText._fields))._replace(pieces=bytes(self.pieces))


class RepeatedText(models.Model):
    """A `Repeated`. Its hashes are kept in the order in which they were last seen, the latest first."""

    product = models.OneToOneField(Product, models.CASCADE, primary_key=True, related_name="+")
    in_a_group = models.JSONField(default=list)
    across_groups = models.JSONField(default=list)
    menus = models.IntegerField(default=0)

    class Meta:
        db_table = "repeated_texts"
        default_permissions = ()

    def __str__(self) -> str:
        return f"repeated text of product {self.pk}"

    def as_sets(self) -> Repeated:
        across_groups = frozenset(self.across_groups)
        return Repeated(across_groups.union(self.in_a_group), across_groups, self.menus)


class TextVersion(models.Model):
    """A page's full text, from the crawl that first saw it so."""

    page = models.ForeignKey(Page, models.CASCADE, related_name="text_versions", db_index=False)
    seen_at = models.DateTimeField()
    compressed = models.BinaryField()

    class Meta:
        db_table = "text_versions"
        default_permissions = ()
        indexes = [models.Index(fields=["page", "seen_at"], name="text_versions_by_page")]

    def __str__(self) -> str:
        return f"text of page {self.page_id} at {self.seen_at}"

    @property
    def text(self) -> str:
        return zstd.decompress(self.compressed).decode()


class LastText(models.Model):
    """What a page's next text is compared with. Its row is overwritten."""

    page = models.OneToOneField(Page, models.CASCADE, primary_key=True, related_name="+")
    checksum = models.BigIntegerField()
    is_rendered = models.BooleanField()
    # Empty while the text is that of the latest version, from which it differs only in what does not count.
    compressed = models.BinaryField()
    # The `Streak` of each passage that has just changed.
    streaks = models.JSONField(default=dict)

    class Meta:
        db_table = "last_texts"
        default_permissions = ()

    def __str__(self) -> str:
        return f"last text of page {self.pk}"


class HtmlSample(models.Model):
    """The latest HTML of a key page, or of a page that stands for its group. A cause takes its "before" from these."""

    page = models.OneToOneField(Page, models.CASCADE, primary_key=True, related_name="+")
    product = models.ForeignKey(Product, models.CASCADE, related_name="+")
    fetched_at = models.DateTimeField()
    compressed = models.BinaryField()

    class Meta:
        db_table = "html_samples"
        default_permissions = ()

    def __str__(self) -> str:
        return f"HTML of page {self.pk}"


class CauseHtml(models.Model):
    """The HTML of a page as a cause appeared on it, and that of the same page or one of its group from before."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="+", db_index=False)
    code = models.CharField(max_length=50)
    key = models.CharField(max_length=300, blank=True)
    page = models.ForeignKey(Page, models.CASCADE, related_name="+")
    after_at = models.DateTimeField()
    after = models.BinaryField()
    before_url = models.CharField(max_length=2048, blank=True)
    before_at = models.DateTimeField(null=True)
    before = models.BinaryField()

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "cause_html"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "code", "key"], name="one_html_per_cause")]

    def __str__(self) -> str:
        return f"HTML of {self.code} {self.key}"
