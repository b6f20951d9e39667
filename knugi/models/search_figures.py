"""Search Console's figures: the clicks of each address in one period, and the site's clicks on each day."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from knugi.messages import Message
from knugi.models.products import Product, ScopedQuerySet

# Figures that end longer ago are marked as old. They stay in use, since nothing better is known.
OLD_AFTER = timedelta(days=35)


class SearchFigures(models.Model):
    """The period of a product's `SearchPage` rows, and of the clicks of its pages."""

    product = models.OneToOneField(Product, models.CASCADE, related_name="search_figures")
    # A download may name no period, or only its length.
    start = models.DateField(null=True)
    end = models.DateField(null=True)
    days = models.IntegerField(null=True)
    # The whole site's, which include those of the pages that a download has no room for.
    clicks = models.BigIntegerField(default=0)
    pages = models.IntegerField(default=0)
    from_download = models.BooleanField(default=False)
    read_at = models.DateTimeField(default=timezone.now)
    # Pages with a higher id have yet to be given their clicks.
    last_page_id = models.BigIntegerField(default=0)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "search_figures"
        default_permissions = ()

    def __str__(self) -> str:
        return f"product {self.product_id} until {self.end}"

    @classmethod
    def of(cls, product: Product | int) -> "SearchFigures | None":
        return cls.objects.filter(product=product).first()

    @property
    def is_old(self) -> bool:
        return (self.end or self.read_at.date()) < timezone.now().date() - OLD_AFTER

    @property
    def period_words(self) -> Message:
        if self.start and self.end:
            return Message("%(start)s to %(end)s", start=str(self.start), end=str(self.end))
        day = str(timezone.localdate(self.read_at))
        if self.days:
            return Message("%(days)s days, imported on %(day)s", days=self.days, day=day)
        return Message("not stated, imported on %(day)s", day=day)


class SearchPage(models.Model):
    """An address of the site that was shown in search, whether or not it is watched."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="search_pages")
    url = models.CharField(max_length=2048)
    clicks = models.BigIntegerField()
    impressions = models.BigIntegerField(null=True)
    # Its figures are counted for one of the product's pages.
    is_matched = models.BooleanField(default=False)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "search_pages"
        default_permissions = ()

    def __str__(self) -> str:
        return self.url


class SearchDay(models.Model):
    """One day in Pacific time, as Search Console counts them."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="search_days", db_index=False)
    day = models.DateField()
    clicks = models.BigIntegerField()
    impressions = models.BigIntegerField(null=True)
    # Google had finished counting it.
    is_final = models.BooleanField(default=True)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "search_days"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "day"], name="one_search_total_per_day")]

    def __str__(self) -> str:
        return f"product {self.product_id} on {self.day}"
