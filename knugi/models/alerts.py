"""Where alerts go, the messages on their way there, and what has been said today."""

import re
from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.db.locking import ExclusiveDelete
from knugi.models.fields import Validated, as_validation_error, say
from knugi.models.products import Product, ScopedQuerySet
from knugi.net.urls import host_of, normalise

MAX_RECIPIENTS = 20


class ChannelQuerySet(ScopedQuerySet["Channel"]):
    def listening_to(self, product: Product | None) -> Self:
        return self.filter(Q(product=product) | Q(product=None))


class Channel(Validated, ExclusiveDelete):
    """One without a product is installation-wide: it hears of every product, and of what belongs to none."""

    class Kind(models.TextChoices):
        EMAIL = "email", _("E-mail")
        SLACK = "slack", _("Slack")
        WEBHOOK = "webhook", _("Webhook (JSON)")

    product = models.ForeignKey(
        Product, models.CASCADE, null=True, blank=True, related_name="channels", verbose_name=_("product")
    )
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    # E-mail addresses, or a URL. Whoever has the URL can post to it, so only `shown_target` is ever displayed.
    target = models.CharField(_("destination"), max_length=2048)
    language = models.CharField(_("language"), max_length=5, choices=settings.LANGUAGES, default="en")
    created_at = models.DateTimeField(_("added"), default=timezone.now, editable=False)

    objects = ChannelQuerySet.as_manager()

    class Meta:
        db_table = "alert_channels"
        ordering = ["id"]
        verbose_name = _("alert channel")
        verbose_name_plural = _("alert channels")

    def __str__(self) -> str:
        return f"{self.get_kind_display()} #{self.pk}"

    def clean(self) -> None:
        if not self.target or self.kind not in self.Kind.values:
            return
        if self.kind == self.Kind.EMAIL:
            self._clean_addresses()
        else:
            with as_validation_error("target"):
                self.target = normalise(self.target)
        if Channel.objects.filter(product=self.product_id, target=self.target).exclude(pk=self.pk).exists():
            raise ValidationError({"target": _("There is already a channel with this destination.")})

    def _clean_addresses(self) -> None:
        addresses = dict.fromkeys(re.findall(r"[^\s,;、，]+", self.target))
        if not 1 <= len(addresses) <= MAX_RECIPIENTS:
            raise ValidationError({"target": _("Enter 1 to %(most)s e-mail addresses.") % {"most": MAX_RECIPIENTS}})
        try:
            for address in addresses:
                validate_email(address)
        except ValidationError:
            raise ValidationError({"target": _("Enter e-mail addresses, with commas between them.")}) from None
        self.target = ", ".join(addresses)

    @property
    def shown_target(self) -> str:
        return self.target if self.kind == self.Kind.EMAIL else f"{host_of(self.target)}/…"


class Delivery(models.Model):
    """One alert on its way through one channel or, without a channel, to the superusers by e-mail."""

    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="deliveries")
    product = models.ForeignKey(Product, models.CASCADE, null=True, related_name="+")
    # A list of `knugi.alerts.content.Section`, put into words when it is sent.
    content = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)
    # When to try next. Null once it is sent, and for a test, which is tried once.
    due_at = models.DateTimeField(null=True, db_index=True)
    # Until then, on the database's clock, a process is sending it.
    leased_until = models.FloatField(default=0)
    attempts = models.IntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    error = models.JSONField(null=True)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "alert_deliveries"
        default_permissions = ()
        indexes = [models.Index(fields=["created_at"], condition=Q(due_at=None), name="deliveries_by_age")]

    def __str__(self) -> str:
        return f"alert #{self.pk}"

    @property
    def error_text(self) -> str:
        return say(self.error)


class AlertedCause(models.Model):
    """A cause that has had its one alert of a day, in its product's time zone."""

    product = models.ForeignKey(Product, models.CASCADE, null=True, related_name="+", db_index=False)
    day = models.DateField()
    kind = models.CharField(max_length=20)
    code = models.CharField(max_length=200)
    key = models.CharField(max_length=300, blank=True)

    class Meta:
        db_table = "alerted_causes"
        default_permissions = ()
        indexes = [models.Index(fields=["product", "day", "kind", "code", "key"], name="causes_of_the_day")]

    def __str__(self) -> str:
        return f"{self.day} {self.kind} {self.code} {self.key}"
