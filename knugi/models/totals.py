"""How a product stood on each day. Delete jobs leave these rows alone."""

from django.db import models

from knugi.models.products import Product, ScopedQuerySet


class DailyTotal(models.Model):
    """One day in the product's time zone, as it ended or as far as it has come. Null means not known."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="daily_totals", db_index=False)
    day = models.DateField()
    # The day is over and has been counted, so the row changes no more.
    is_final = models.BooleanField(default=False)

    # The watched pages that had been checked by then, and those that had not.
    pages = models.IntegerField(null=True)
    unchecked = models.IntegerField(null=True)
    indexable = models.IntegerField(null=True)
    # For each type of rich result: the indexable pages that are marked up for it, and those of them with an error.
    rich_results = models.JSONField(null=True)
    errors = models.IntegerField(default=0)

    # That day's results, and those of them that spot checks brought.
    checks = models.IntegerField(null=True)
    spot_checks = models.IntegerField(null=True)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "daily_totals"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "day"], name="one_total_per_day")]

    def __str__(self) -> str:
        return f"product {self.product_id} on {self.day}"
