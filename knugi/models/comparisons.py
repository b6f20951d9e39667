"""A product's staging sites, and what comparing one with production found."""

from copy import copy

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from knugi.audit.targets import is_private
from knugi.messages import Message
from knugi.models.fields import Validated, as_validation_error
from knugi.models.products import Product, one_line
from knugi.models.tasks import Task
from knugi.net.patterns import matches_origin, parse_origin_pattern
from knugi.net.urls import host_of, origin_of, readable


class Staging(Validated):
    """The hosts that the deploy token may have compared. The secret and `ignore_robots` hold for them alone."""

    product = models.OneToOneField(Product, models.CASCADE, related_name="+")
    hosts = models.JSONField(_("staging hosts"), default=list, blank=True)
    ignore_robots = models.BooleanField(_("ignore robots.txt"), default=False)
    secret_kind = models.CharField(_("access secret"), max_length=10, choices=Product.Secret, blank=True)
    secret_name = models.CharField(_("user name or header name"), max_length=100, blank=True, validators=[one_line])
    secret_value = models.CharField(_("password or header value"), max_length=4000, blank=True, validators=[one_line])

    class Meta:
        db_table = "staging_settings"
        default_permissions = ()  # the product's own apply

    def __str__(self) -> str:
        return f"staging of product {self.product_id}"

    @classmethod
    def of(cls, product: Product) -> "Staging":
        return cls.objects.filter(product=product).first() or cls(product=product)

    def clean(self) -> None:
        if not (isinstance(self.hosts, list) and all(isinstance(host, str) for host in self.hosts)):
            raise ValidationError({"hosts": _("Give a list of host names.")})
        with as_validation_error("hosts"):
            self.hosts = list(dict.fromkeys(map(parse_origin_pattern, self.hosts)))
        if self.secret_kind and not self.hosts:
            raise ValidationError({"hosts": _("The secret is sent to these hosts only, so list at least one.")})
        if self.secret_kind:
            self.product_at(self.hosts[0].replace("*", "any") + "/").clean()

    def lists(self, address: str) -> bool:
        return any(matches_origin(pattern, address) for pattern in self.hosts)

    def is_private(self, home: str, url: str) -> bool:
        """Whether visitors of the page at `home` must not be led there: to staging by any scheme, or a local host."""
        is_listed = any(self.lists(f"{scheme}:{url.partition(':')[2]}") for scheme in ("http", "https"))
        return is_listed or is_private(url, home, settings.KNUGI_ALLOW_NETWORKS)

    def why_unlisted(self, address: str) -> Message | None:
        if self.lists(address):
            return None
        origin, name = readable(origin_of(address)), f"https://{host_of(address)}/"
        for pattern in self.hosts:
            if matches_origin(f"https://{host_of(pattern + '/')}", name):
                return Message(
                    "The staging hosts have %(listed)s, whose scheme or port differs. List it as %(host)s.",
                    listed=readable(pattern),
                    host=origin,
                )
        return Message("%(host)s is not among the product’s staging hosts.", host=origin)

    def product_at(self, address: str) -> Product:
        """The product as it asks for a staging address: never with production's secret. Do not save it."""
        access = self if self.lists(address) else Staging()
        product = copy(self.product)
        product.address, product.ignore_robots = address, access.ignore_robots
        product.secret_kind = access.secret_kind
        product.secret_name, product.secret_value = access.secret_name, access.secret_value
        return product


class Comparison(models.Model):
    """A finished task's result, which `comparisons.outcome` reads. It is apart, to keep lists of tasks quick."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="comparison")
    result = models.JSONField()

    class Meta:
        db_table = "comparisons"
        default_permissions = ()

    def __str__(self) -> str:
        return f"comparison {self.pk}"
