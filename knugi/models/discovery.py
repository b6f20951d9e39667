"""How far the discovery of a product's pages has come, what it has left out, and the findings that wait for it."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from knugi.models.pages import Page
from knugi.models.products import Product


class Reason(models.TextChoices):
    """Why an address that is linked is not watched."""

    CALENDAR = "calendar", _("A calendar: only a few of its pages are watched")
    FACET = "facet", _("Filters or sorting of a page: only a few are watched")
    SEARCH = "search", _("Search results: only a few are watched")
    ENDLESS = "endless", _("Addresses that seem to go on without end")
    ACTION = "action", _("An action or an old version, and no page")
    UNPROMISING = "unpromising", _("Not read, since none of the first like it was a page to watch")
    TOO_MANY = "too_many", _("More than the size of the site allows")
    PATTERNS = "patterns", _("Left out by the product’s patterns")
    ROBOTS = "robots", _("Blocked by robots.txt")
    NOT_HTML = "not_html", _("Not an HTML page")
    FAILED = "failed", _("Did not answer as a page")
    NOINDEX = "noindex", _("Was noindex when it was found")
    REDIRECT = "redirect", _("Redirects to another address")
    CANONICAL = "canonical", _("Names another address as its canonical")
    COPY = "copy", _("A copy of a page that is watched")


class Discovery(models.Model):
    """A product without this row has no discovered page and none on trial."""

    product = models.OneToOneField(Product, models.CASCADE, primary_key=True, related_name="discovery")
    # Set by an import that follows links, whatever `Product.discover` says: its front page, and the folder to stay in.
    start = models.CharField(max_length=2048, blank=True)
    folder = models.CharField(max_length=2048, blank=True)
    # The highest id of the `PageLinks` that have been looked through, and their addresses that await a turn.
    last_links = models.BigIntegerField(default=0)
    waiting = models.JSONField(default=list)
    # The last look through the whole site's links: its time, the highest id of a `Result` then, and the settings.
    surveyed_at = models.DateTimeField(null=True)
    last_result = models.BigIntegerField(default=0)
    basis = models.JSONField(default=list)
    # The ids of the pages to which that look found no link, and which leave if the next finds none either.
    unlinked = models.JSONField(default=list)
    # What was left out without being read: each reason and pattern, with a count and an example.
    unread = models.JSONField(default=list)

    class Meta:
        db_table = "discoveries"
        default_permissions = ()

    def __str__(self) -> str:
        return f"discovery of product {self.pk}"

    @property
    def is_on(self) -> bool:
        return self.product.discover or bool(self.start)

    @classmethod
    def of(cls, product: Product) -> "Discovery":
        """The product's row, or an unsaved one."""
        state = cls.objects.filter(product=product).first() or cls(product_id=product.pk)
        cls.product.field.set_cached_value(state, product)
        return state


class LeftOut(models.Model):
    """An address that was read on trial, and is no page to watch."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="left_out", db_index=False)
    url = models.CharField(max_length=2048)
    reason = models.CharField(max_length=20, choices=Reason)
    # The addresses on the site that it leads to, and whether one of them was new.
    links = models.JSONField(default=list)
    led_on = models.BooleanField(default=False)
    # As that of a page.
    pattern = models.BigIntegerField(null=True)
    read_at = models.DateTimeField()
    # From then on it may be read again.
    until = models.DateTimeField()

    class Meta:
        db_table = "left_out"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product", "url"], name="left_out_once")]
        indexes = [models.Index(fields=["pattern", "product", "led_on"], name="left_out_by_pattern")]

    def __str__(self) -> str:
        return self.url


class HeldProblems(models.Model):
    """The new problems of a page that may turn out not to be watched. A review opens or drops them."""

    page = models.OneToOneField(Page, models.CASCADE, primary_key=True, related_name="held_problems")
    product = models.ForeignKey(Product, models.CASCADE, related_name="held_problems")
    problems = models.JSONField()
    seen_at = models.DateTimeField()
    # Null for a first look.
    last_good_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "held_problems"
        default_permissions = ()

    def __str__(self) -> str:
        return f"held problems of page {self.pk}"
