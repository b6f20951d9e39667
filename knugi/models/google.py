"""A product's access to Search Console, and what Google last said of its pages."""

from django.db import models

from knugi.models.pages import Page
from knugi.models.products import Product


class GoogleConnection(models.Model):
    """Products that share a key each hold a copy, so that it goes with the last of them."""

    product = models.OneToOneField(Product, models.CASCADE, related_name="google_connection")
    email = models.CharField(max_length=254)
    private_key = models.TextField()
    token_uri = models.CharField(max_length=2048)
    # The hosts or folders that may be read, the main one first. They are fixed by whoever connects, so that a later
    # edit of the product's address or pages opens no other site's data.
    sites = models.JSONField()
    # Such as sc-domain:example.com. Empty until one has been found.
    property_name = models.CharField(max_length=2048, blank=True)
    # That in which Google words its verdicts.
    language = models.CharField(max_length=10, default="en")

    # When the last reading was started, and the code of the finding that stopped it.
    tried_at = models.DateTimeField(null=True)
    trouble = models.CharField(max_length=50, blank=True)
    # The end of the last whole reading.
    read_at = models.DateTimeField(null=True)
    # The product's day on which the figures were last read, and the last day for which Google had totals.
    figures_on = models.DateField(null=True)
    totals_until = models.DateField(null=True)
    # The inspections that were asked for on a day of Google's, by which its quota goes.
    quota_day = models.DateField(null=True)
    quota_used = models.IntegerField(default=0)

    class Meta:
        db_table = "google_connections"
        default_permissions = ()  # the product's own apply

    def __str__(self) -> str:
        return self.email


class Inspection(models.Model):
    """Google's latest answer about a page. The states are values of the API's enums, or empty."""

    page = models.OneToOneField(Page, models.CASCADE, primary_key=True, related_name="inspection")
    inspected_at = models.DateTimeField()
    crawled_at = models.DateTimeField(null=True)
    # The time of the last crawl after which Google had the page in its index.
    sound_at = models.DateTimeField(null=True)
    verdict = models.CharField(max_length=50, blank=True)
    fetch_state = models.CharField(max_length=50, blank=True)
    robots_state = models.CharField(max_length=50, blank=True)
    indexing_state = models.CharField(max_length=50, blank=True)
    # Google's own words, which are only shown.
    coverage = models.TextField(blank=True)
    chosen_canonical = models.TextField(blank=True)
    declared_canonical = models.TextField(blank=True)

    class Meta:
        db_table = "google_inspections"
        default_permissions = ()

    def __str__(self) -> str:
        return f"inspection of page {self.pk}"
