"""What rendering showed of pages. Rows are overwritten or replaced, so neither table grows with time."""

from django.db import models

from knugi.models.pages import CompactJSON, Page


class PageRendering(models.Model):
    """A page's latest `Rendering`."""

    page = models.OneToOneField(Page, models.CASCADE, primary_key=True, related_name="rendering")
    rendered_at = models.DateTimeField()
    # When scripts last changed something that matters.
    differed_at = models.DateTimeField(null=True)
    differences = models.JSONField(default=list)
    sides = models.JSONField(default=dict, encoder=CompactJSON)
    errors = models.JSONField(default=list)
    failed_requests = models.JSONField(default=list)
    failure = models.CharField(max_length=20, blank=True)

    class Meta:
        db_table = "page_renderings"
        default_permissions = ()

    def __str__(self) -> str:
        return f"rendering of page {self.pk}"


class Screenshot(models.Model):
    """A small JPEG of the top of a page, which stands for its group."""

    page = models.ForeignKey(Page, models.CASCADE, related_name="screenshots")
    taken_at = models.DateTimeField()
    # The page had no open regression.
    is_sound = models.BooleanField()
    image = models.BinaryField()
    # A spot check does not fetch the page's images.
    with_images = models.BooleanField(default=True, db_default=True)

    class Meta:
        db_table = "screenshots"
        default_permissions = ()

    def __str__(self) -> str:
        return f"screenshot of page {self.page_id}"
