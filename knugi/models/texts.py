"""The outline of each page's text, and what a site's pages repeat. Each row is overwritten, so neither table grows."""

from django.db import models

from knugi.audit.own_text import Repeated
from knugi.extract.reading import BodyText
from knugi.models.pages import Page
from knugi.models.products import Product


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
