"""What people add to monthly reports."""

from base64 import b64encode

from django.db import models

from knugi.models.installation import SingleRow
from knugi.models.products import Product


class Agency(SingleRow):
    """Whoever sends this installation's reports."""

    name = models.CharField(max_length=100, blank=True)
    logo = models.BinaryField(default=b"")
    # A media type that was told from the logo's bytes, and never from its file's name.
    logo_type = models.CharField(max_length=20, blank=True)

    class Meta:
        db_table = "agency"
        default_permissions = ()

    def __str__(self) -> str:
        return self.name

    @property
    def logo_url(self) -> str:
        """The image itself, so that a report loads nothing from elsewhere."""
        return f"data:{self.logo_type};base64,{b64encode(self.logo).decode()}" if self.logo else ""


class ReportComment(models.Model):
    product = models.ForeignKey(Product, models.CASCADE, related_name="report_comments", db_index=False)
    # The first day of a month in the product's time zone.
    month = models.DateField()
    text = models.TextField()

    class Meta:
        db_table = "report_comments"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "month"], name="one_comment_per_month")]

    def __str__(self) -> str:
        return self.text
