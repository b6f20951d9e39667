"""What a product's spot checks remember from one hour to the next."""

from django.db import models
from django.utils import timezone

from knugi.models.products import Product, ScopedQuerySet


class SpotState(models.Model):
    product = models.OneToOneField(Product, models.CASCADE, primary_key=True, related_name="spot_state")
    # The start of the pass that made its last check.
    started_at = models.DateTimeField(null=True)
    # The end of the last check that read a page and left no regression open as an error.
    seen_well_at = models.DateTimeField(null=True)
    # Those of its last finished check.
    requests = models.IntegerField(default=0)
    # How many pages fit in its requests, once a sample has run out of them.
    most_pages = models.IntegerField(null=True)
    # The id of the group that was sampled last, when the groups take turns. Pages without a group count as 0.
    last_group = models.BigIntegerField(default=0)
    # The address of the product's source, or else "", when its sitemap was last read well.
    sitemap_read_for = models.CharField(max_length=2048, null=True)  # noqa: DJ001
    # For the front page of each of the site's other addresses, the origin that it last redirected to.
    redirects = models.JSONField(default=dict)

    class Meta:
        db_table = "spot_states"
        default_permissions = ()

    def __str__(self) -> str:
        return f"spot checks of product {self.pk}"


class RobotsVersion(models.Model):
    """A site's robots.txt, as it has read since a moment. A missing file has no text."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="robots_versions")
    origin = models.CharField(max_length=2048)
    text = models.TextField(blank=True)
    seen_at = models.DateTimeField(default=timezone.now)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "robots_versions"
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.origin}/robots.txt"
