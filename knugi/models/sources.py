"""Where a product's URLs come from."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from knugi.models.fields import Validated
from knugi.models.pages import Page
from knugi.models.products import Product, ScopedQuerySet, one_line
from knugi.models.tasks import Task


class Source(Validated):
    """A product's patterns and, if it has an address, the source that it is kept in sync with."""

    product = models.OneToOneField(Product, models.CASCADE, related_name="source", verbose_name=_("product"))
    address = models.CharField(_("source"), max_length=2048, blank=True, validators=[one_line])
    column = models.CharField(_("URL column"), max_length=200, blank=True, validators=[one_line])
    encoding = models.CharField(_("Encoding"), max_length=50, blank=True)
    follow_links = models.BooleanField(_("follow links"), default=False)
    include = models.TextField(_("include only"), blank=True)
    exclude = models.TextField(_("exclude"), blank=True)

    # The sitemaps that had entries when it was last read.
    filled_sitemaps = models.JSONField(default=list, blank=True, editable=False)
    # By address, the timestamp at which a spot check last looked for new pages in a sitemap.
    sitemaps_read = models.JSONField(default=dict, blank=True, editable=False)
    # The last run day for which a pass had it read.
    synced_on = models.DateField(null=True, blank=True, editable=False)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "sources"
        verbose_name = _("source")
        verbose_name_plural = _("sources")

    def __str__(self) -> str:
        return self.address or str(self.product)

    @property
    def pages(self) -> models.QuerySet[Page]:
        """The current pages that its sitemaps or lists have named, with those that are missing from them now."""
        return Page.objects.filter(product=self.product_id).filter(listed_in__gt=0)

    def reads(self, address: str, column: str) -> bool:
        """Whether that is this source, and no other."""
        return (self.address, self.column) == (address, column)

    @classmethod
    def of(cls, product: Product) -> "Source":
        """The product's row, or an unsaved one with the defaults."""
        return cls.objects.filter(product=product).first() or cls(product=product)


class Upload(models.Model):
    """What an import has yet to read, compressed. It is here because the worker may be on another machine."""

    task = models.OneToOneField(Task, models.CASCADE, related_name="upload")
    data = models.BinaryField()
    # A finished preview has its URLs in `data`, and keeps its file here so that it can be read in another encoding.
    original = models.BinaryField(null=True)

    class Meta:
        db_table = "uploads"

    def __str__(self) -> str:
        return f"upload of task {self.task_id}"
