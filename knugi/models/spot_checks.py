"""What a product's spot checks remember from one hour to the next."""

from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from knugi.audit.codes.tampering import TAMPERED
from knugi.audit.spelling import site_of
from knugi.models.findings import Finding
from knugi.models.products import Product, ScopedQuerySet

# An intruder's sites are asked for nothing until this long after the sign has ended.
SHUNNED_FOR = timedelta(days=90)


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


class TamperingState(models.Model):
    """What is ordinary on a site, as far as the signs of an intruder go. A site is named as by `site_of`."""

    product = models.OneToOneField(Product, models.CASCADE, primary_key=True, related_name="+")
    # The highest ids of the `PageLinks` and of the changes of titles that have been looked through.
    last_links = models.BigIntegerField(default=0)
    last_title = models.BigIntegerField(default=0)
    # The outside sites to which pages link openly or always have, and those to which every visitor may be sent.
    linked_sites = models.JSONField(default=list)
    redirect_sites = models.JSONField(default=list)
    # The pages that wait to be read, and to be opened in the browser, each with the outside sites that it has gained.
    to_read = models.JSONField(default=dict)
    to_open = models.JSONField(default=dict)
    # The hashes of the scripts that a visitor from search has been sent, and the pages that have brought new ones.
    scripts = models.JSONField(default=list)
    with_new_scripts = models.JSONField(default=list)
    # The timestamps at which the last few of those pages were opened.
    opened_at = models.JSONField(default=list)
    # For the front page and for each group, the codes of how Googlebot was treated otherwise from the first look.
    googlebot = models.JSONField(default=dict)
    # Googlebot was kept out then, so that nothing could be checked.
    googlebot_kept_out_at = models.DateTimeField(null=True)
    # The sitemaps in robots.txt that are no flood. Null before the first look.
    sitemaps = models.JSONField(null=True)

    class Meta:
        db_table = "tampering_states"
        default_permissions = ()

    def __str__(self) -> str:
        return f"what is ordinary in product {self.pk}"

    @classmethod
    def of(cls, product: Product) -> "TamperingState":
        """The product's row, or an unsaved one with the defaults."""
        return cls.objects.filter(product=product).first() or cls(product=product)

    def store(self, *fields: str) -> None:
        """Only these fields, since a sync and a spot check may both be at work. Call this inside `exclusive()`."""
        type(self).objects.bulk_create([self], update_conflicts=True, unique_fields=["product"], update_fields=fields)


class SignQuerySet(models.QuerySet["IntruderSign"]):
    def lasting(self) -> Self:
        return self.filter(ended_at=None)

    def accepted(self) -> Self:
        return self.filter(self._is_accepted())

    def unaccepted(self) -> Self:
        return self.exclude(self._is_accepted())

    def sites(self) -> frozenset[str]:
        """The intruder's. Someone who accepts a sign says that its sites are not."""
        rows = self.unaccepted().values_list("sites", "product__address")
        return frozenset(site for sites, address in rows for site in sites if site != site_of(address))

    @staticmethod
    def _is_accepted() -> Q:
        finding = Finding.objects.filter(product=OuterRef("product"), code=TAMPERED, state=Finding.State.ACCEPTED)
        return Q(was_accepted=True) | Q(Exists(finding), ended_at=None)


class IntruderSign(models.Model):
    """One piece of evidence. The lasting ones of a product make up its finding with the code `tampered`."""

    TITLES = "titles"  # the kind that the check of shared titles gives way to

    product = models.ForeignKey(Product, models.CASCADE, related_name="intruder_signs")
    kind = models.CharField(max_length=20)
    # A dumped `Message`, whose addresses are defanged.
    evidence = models.JSONField()
    # A few addresses that show it, each with any text that a later look needs. It ends when none is left.
    places = models.JSONField(default=dict)
    # The outside sites that it leads to.
    sites = models.JSONField(default=list)
    # What an accept covers: those sites, or else a title or the folders of a flood.
    marks = models.JSONField(default=list)
    # Its finding had been accepted when the sign ended, or when a new sign brought a new finding.
    was_accepted = models.BooleanField(default=False)
    ended_at = models.DateTimeField(null=True)

    objects = SignQuerySet.as_manager()

    class Meta:
        db_table = "intruder_signs"
        default_permissions = ()

    def __str__(self) -> str:
        return self.kind


def shunned_sites(product: Product) -> frozenset[str]:
    lately = Q(ended_at=None) | Q(ended_at__gt=timezone.now() - SHUNNED_FOR)
    return IntruderSign.objects.filter(lately, product=product.pk).sites()
