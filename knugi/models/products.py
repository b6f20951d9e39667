"""A product is one website. Everything else belongs to one, and is visible to its members."""

import base64
import re
from typing import Any, Self, TypeVar

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.audit.spelling import site_of
from knugi.db.locking import ExclusiveDelete, exclusive
from knugi.messages import Refusal
from knugi.models.fields import Validated, as_validation_error, between
from knugi.net.identity import DEFAULT_USER_AGENT, MOBILE_USER_AGENT, Identity
from knugi.net.urls import normalise, origin_of

M = TypeVar("M", bound=models.Model)

one_line = RegexValidator(r"[\x00-\x1f\x7f]", _("Control characters are not allowed."), inverse_match=True)
header_text = RegexValidator(r"\A[!-~]([ -~]*[!-~])?\Z", _("Use only ASCII letters, digits, spaces and punctuation."))


class ExclusiveQuerySet(models.QuerySet[M]):
    def delete(self) -> tuple[int, dict[str, int]]:
        with exclusive():
            return super().delete()

    delete.queryset_only = True  # type: ignore[attr-defined]


class ProductQuerySet(ExclusiveQuerySet["Product"]):
    def kept(self) -> Self:
        return self.filter(deleted=False)

    def visible_to(self, user: Any) -> Self:
        if not (user.is_active and user.is_staff):
            return self.none()
        return self.kept() if user.is_superuser else self.kept().filter(members=user)

    def clients(self) -> list[str]:
        return sorted(set(self.exclude(client="").values_list("client", flat=True)), key=str.casefold)

    def unconfirmed(self) -> Self:
        """Those whose client a member has changed."""
        return self.exclude(client=models.F("confirmed_client"))

    def alerted_to(self, client: str | models.OuterRef) -> Self:
        """Those whose `alerted_client` this is."""
        return self.kept().filter(client=client, confirmed_client=client)

    def find(self, product: "Product | str | int") -> "Product":
        """The product with this name, or else with this id."""
        if isinstance(product, Product):
            return self.find(product.pk)
        found = self.kept().filter(name=product).first() if isinstance(product, str) else None
        if found is None and re.fullmatch(r"\d{1,18}", str(product)):
            found = self.kept().filter(pk=int(product)).first()
        if found is None:
            raise Refusal("There is no product “%(product)s”.", product=str(product))
        return found


class ScopedQuerySet(ExclusiveQuerySet[M]):
    """Rows that have a `product`."""

    def kept(self) -> Self:
        """Without the rows of deleted products, which take a while to clear away."""
        return self.exclude(product__in=Product.objects.filter(deleted=True))

    def visible_to(self, user: Any) -> Self:
        if not user.is_active or not (user.is_superuser or user.is_staff):
            return self.none()
        if user.is_superuser:
            return self.kept()
        # If the subquery joined the products to their members, PostgreSQL would repeat that join for each row.
        return self.kept().filter(product__in=Product.members.through.objects.filter(user=user).values("product"))

    def count_per_product(self) -> models.Subquery:
        """For annotating products with how many of these rows each has."""
        own = self.filter(product=models.OuterRef("pk")).order_by()
        return models.Subquery(own.values(n=models.Func(template="COUNT(*)", output_field=models.IntegerField())))


class Product(Validated, ExclusiveDelete):
    class Secret(models.TextChoices):
        NONE = "", _("None")
        BASIC = "basic", _("HTTP Basic authentication")
        HEADER = "header", _("A secret header")

    class CheckLinks(models.TextChoices):
        OWN = "own", _("On the site’s own hosts")
        ALL = "all", _("On all hosts")
        NONE = "none", _("Make no requests")

    class Render(models.TextChoices):
        OFF = "off", _("Never: read pages as they are sent")
        AUTO = "auto", _("Where scripts change what matters")
        ALWAYS = "always", _("Every page")

    class Device(models.TextChoices):
        MOBILE = "mobile", _("Smartphone")
        DESKTOP = "desktop", _("Desktop")

    name = models.CharField(_("name"), max_length=100, unique=True, validators=[one_line])
    address = models.CharField(_("site address"), max_length=2048, blank=True)
    client = models.CharField(_("client"), max_length=100, blank=True, default="", db_default="", validators=[one_line])
    # The client as a superuser or a command last named it. Any Editor may change `client` itself.
    confirmed_client = models.CharField(max_length=100, blank=True, default="", db_default="", editable=False)
    members = models.ManyToManyField(
        settings.AUTH_USER_MODEL, verbose_name=_("members"), related_name="products", blank=True
    )
    created_at = models.DateTimeField(_("added"), default=timezone.now, editable=False)
    deleted = models.BooleanField(default=False, editable=False)

    discover = models.BooleanField(_("discover linked pages"), default=False, db_default=False)
    incremental = models.BooleanField(_("incremental crawling"), default=False)
    recheck_days = models.IntegerField(_("check unchanged pages after (days)"), default=30, validators=between(1, 365))

    check_links = models.CharField(_("check links"), max_length=4, choices=CheckLinks, default="own", db_default="own")
    # Hosts, such as a CDN, that count as its own for checking links. Each is spelled as `site_of` spells it.
    link_hosts = models.JSONField(_("other hosts to check"), default=list, blank=True)

    render = models.CharField(_("rendering"), max_length=10, choices=Render, default="off", db_default="off")
    # Products from before there was a choice stay on the desktop.
    device = models.CharField(_("device"), max_length=10, choices=Device, default="mobile", db_default="desktop")
    user_agent = models.CharField(_("User-Agent"), max_length=300, blank=True, validators=[header_text])
    ignore_robots = models.BooleanField(_("ignore robots.txt"), default=False)
    secret_kind = models.CharField(_("access secret"), max_length=10, choices=Secret, blank=True)
    secret_name = models.CharField(_("user name or header name"), max_length=100, blank=True, validators=[one_line])
    secret_value = models.CharField(_("password or header value"), max_length=4000, blank=True, validators=[one_line])

    objects = ProductQuerySet.as_manager()

    class Meta:
        db_table = "products"
        ordering = ["id"]
        verbose_name = _("product")
        verbose_name_plural = _("products")

    def __str__(self) -> str:
        return self.name

    @property
    def alerted_client(self) -> str:
        """The client whose channels hear of it. None does while the name is one that only a member has given."""
        return self.client if self.client == self.confirmed_client else ""

    def clean(self) -> None:
        if not self.name.strip():
            raise ValidationError({"name": _("A product needs a name.")})
        self.client, self.confirmed_client = self.client.strip(), self.confirmed_client.strip()
        if self.address:
            with as_validation_error("address"):
                self.address = normalise(self.address)
        if self.secret_kind:
            self._check_secret()
        if not (isinstance(self.link_hosts, list) and all(isinstance(host, str) for host in self.link_hosts)):
            raise ValidationError({"link_hosts": _("Give a list of host names.")})
        with as_validation_error("link_hosts"):
            addresses = (host if "://" in host else f"https://{host}" for host in self.link_hosts)
            self.link_hosts = sorted({site_of(normalise(address)) for address in addresses})

    def _check_secret(self) -> None:
        if not self.address:
            raise ValidationError({"address": _("The secret is sent to this address only, so it is required.")})
        if not self.secret_value:
            raise ValidationError({"secret_value": _("Enter the password or the header's value.")})
        if self.secret_kind == self.Secret.BASIC:
            if not self.secret_name or ":" in self.secret_name:
                raise ValidationError({"secret_name": _("Enter a user name without a colon.")})
        elif not re.fullmatch(r"[A-Za-z0-9_-]+", self.secret_name):
            raise ValidationError({"secret_name": _("Enter a header name, such as X-Access-Token.")})
        elif not re.match(header_text.regex, self.secret_value):
            raise ValidationError({"secret_value": header_text.message})

    def folder_of(self, user: Any) -> str:
        """The part of exports/, and of each connection, that a user reaches for this product. "" is all of it."""
        return f"product-{self.pk}" if user and not user.is_superuser else ""

    def hosts_to_check(self) -> list[str] | None:
        """Besides those of its pages. None when it checks links to any host."""
        return None if self.check_links == self.CheckLinks.ALL else [site_of(self.address), *self.link_hosts]

    def identity(self) -> Identity:
        """How requests for this product present themselves."""
        agent = self.user_agent or (MOBILE_USER_AGENT if self.device == self.Device.MOBILE else DEFAULT_USER_AGENT)
        if not self.secret_kind:
            return Identity(agent)
        header = (self.secret_name, self.secret_value)
        if self.secret_kind == self.Secret.BASIC:
            header = ("Authorization", "Basic " + base64.b64encode(":".join(header).encode()).decode())
        return Identity(agent, frozenset([origin_of(self.address)]), header)


class WatchedField(Validated):
    """A part of each page, named by a CSS selector, whose changes are tracked."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="watched_fields", verbose_name=_("product"))
    name = models.CharField(_("name"), max_length=50, validators=[one_line])
    selector = models.CharField(_("CSS selector"), max_length=300, validators=[one_line])
    attribute = models.CharField(_("attribute"), max_length=50, blank=True, validators=[one_line])

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "watched_fields"
        ordering = ["id"]
        verbose_name = _("watched field")
        verbose_name_plural = _("watched fields")
        constraints = [models.UniqueConstraint(fields=["product", "name"], name="one_watched_field_per_name")]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        from knugi.extract import check_selector

        if self.selector:
            with as_validation_error("selector"):
                check_selector(self.selector)
