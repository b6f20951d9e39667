"""Where alerts go, the messages on their way there, and what was last told of each cause."""

import re
from datetime import UTC, datetime
from typing import Self

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.db.locking import ExclusiveDelete
from knugi.models.fields import Validated, as_validation_error, say
from knugi.models.products import Product, ProductQuerySet, ScopedQuerySet
from knugi.net.chat_addresses import chatwork_endpoint, service_at
from knugi.net.urls import host_of, normalise

MAX_RECIPIENTS = 20
NEVER = datetime(2000, 1, 1, tzinfo=UTC)


def email_addresses(text: str, field: str) -> str:
    """Checked, each once, and with ", " between them."""
    addresses = dict.fromkeys(re.findall(r"[^\s,;、，]+", text))
    if not 1 <= len(addresses) <= MAX_RECIPIENTS:
        raise ValidationError({field: _("Enter 1 to %(most)s e-mail addresses.") % {"most": MAX_RECIPIENTS}})
    try:
        for address in addresses:
            validate_email(address)
    except ValidationError:
        raise ValidationError({field: _("Enter e-mail addresses, with commas between them.")}) from None
    return ", ".join(addresses)


class ChannelQuerySet(ScopedQuerySet["Channel"]):
    def listening_to(self, product: Product | None) -> Self:
        wide = Q(product=None, client__in={"", product.alerted_client if product else ""})
        return self.filter(Q(product=product) | wide if product else wide)

    def of_former_clients(self) -> Self:
        """Those that cover a client of whom no product is left."""
        return self.exclude(client="").exclude(Exists(Product.objects.alerted_to(OuterRef("client"))))


class Channel(Validated, ExclusiveDelete):
    """It covers a product or a client. With neither, it hears of every product, and of what belongs to none.

    Only superusers see one that has no product.
    """

    class Kind(models.TextChoices):
        EMAIL = "email", _("E-mail")
        SLACK = "slack", _("Slack")
        TEAMS = "teams", _("Microsoft Teams")
        GOOGLE_CHAT = "google_chat", _("Google Chat")
        DISCORD = "discord", _("Discord")
        CHATWORK = "chatwork", _("Chatwork")
        WEBHOOK = "webhook", _("Webhook (JSON)")

    product = models.ForeignKey(
        Product, models.CASCADE, null=True, blank=True, related_name="channels", verbose_name=_("product")
    )
    client = models.CharField(_("client"), max_length=100, blank=True, default="", db_default="")
    name = models.CharField(_("name"), max_length=60, blank=True, default="")
    kind = models.CharField(_("kind"), max_length=20, choices=Kind)
    # E-mail addresses, or a URL. Whoever has the URL can post to it, so only `shown_target` is ever displayed.
    target = models.CharField(_("destination"), max_length=2048)
    # Chatwork's API token, which is never displayed.
    token = models.CharField(_("API token"), max_length=200, blank=True, default="")
    language = models.CharField(_("language"), max_length=5, choices=settings.LANGUAGES, default="en")
    digest = models.BooleanField(_("weekly digest"), default=False)
    # Its next digest begins here. This moves on each week, also when no digest is sent.
    digested_until = models.DateTimeField(default=timezone.now, editable=False)
    # The highest ids that were stored by then: see `alerts/digest.py`.
    digested_ids = models.JSONField(default=list, blank=True, editable=False)
    created_at = models.DateTimeField(_("added"), default=timezone.now, editable=False)
    # Its endpoint asked for no message before this.
    paused_until = models.DateTimeField(null=True, blank=True, editable=False)

    objects = ChannelQuerySet.as_manager()

    class Meta:
        db_table = "alert_channels"
        ordering = ["id"]
        verbose_name = _("alert channel")
        verbose_name_plural = _("alert channels")

    def __str__(self) -> str:
        return f"{self.name} ({self.service.label})" if self.name else f"{self.service.label} #{self.pk}"

    def clean(self) -> None:
        self.name = " ".join(self.name.split())
        if not self.target or self.kind not in self.Kind.values:
            return
        if self.kind == self.Kind.EMAIL:
            self.target = email_addresses(self.target, "target")
        else:
            with as_validation_error("target"):
                self.target = (chatwork_endpoint if self.kind == self.Kind.CHATWORK else normalise)(self.target)
        self._clean_token()
        alike = Channel.objects.filter(product=self.product_id, client=self.client, target=self.target)
        if alike.exclude(pk=self.pk).exists():
            raise ValidationError({"target": _("There is already a channel with this destination.")})

    def _clean_token(self) -> None:
        self.token = self.token.strip()
        if self.kind == self.Kind.CHATWORK and not (self.token.isascii() and self.token.isalnum()):
            raise ValidationError({"token": _("Enter the Chatwork API token, which has only letters and digits.")})
        if self.kind != self.Kind.CHATWORK and self.token:
            raise ValidationError({"token": _("Only Chatwork takes a token.")})

    def products(self) -> ProductQuerySet:
        """Those that it hears of."""
        products = Product.objects.kept()
        if self.product_id:
            return products.filter(pk=self.product_id)
        return products.alerted_to(self.client) if self.client else products

    @property
    def service(self) -> Kind:
        """The form that its messages take. A known service's address decides that, whatever kind it was added as."""
        return self.Kind(service_at(self.target) or self.kind)

    @property
    def is_read_by_people(self) -> bool:
        """Mail or a chat. A program may read a JSON webhook."""
        return self.kind != self.Kind.WEBHOOK or self.service not in (self.Kind.WEBHOOK, self.Kind.TEAMS)

    @property
    def readers(self) -> tuple[object, ...]:
        """The same for channels whose messages may go as one."""
        return (self.target, self.kind, self.token, self.language) if self.is_read_by_people else (self.pk,)

    @property
    def shown_target(self) -> str:
        return self.target if self.kind == self.Kind.EMAIL else f"{host_of(self.target)}/…"

    @property
    def recipients(self) -> list[str]:
        """A webhook is one recipient, without a name."""
        return self.target.split(", ") if self.kind == self.Kind.EMAIL else [""]


class Fate(models.TextChoices):
    """What has become of a message for one recipient."""

    SENT = "sent", _("Sent")
    WAITING = "waiting", _("Waiting")
    REFUSED = "refused", _("Not delivered")
    # It has probably arrived, so it is not sent again.
    UNCONFIRMED = "unconfirmed", _("Not confirmed")


class DeliveryQuerySet(ScopedQuerySet["Delivery"]):
    def failed(self) -> Self:
        """Those that some recipient lacks after a try. Tests are not among them."""
        return self.filter(error__isnull=False).exclude(content__0__kind="test")

    def troubled(self) -> Self:
        """Those that are being retried, and those that failed for good with none sent through their channel since."""
        sent = Delivery.objects.filter(sent_at__isnull=False, pk__gt=OuterRef("pk"))
        since = Exists(sent.filter(channel=OuterRef("channel"))) | (Q(channel=None) & Exists(sent.filter(channel=None)))
        return self.filter(Q(due_at__isnull=False) | ~since, error__isnull=False)


class Delivery(models.Model):
    """One alert on its way through one channel or, without a channel, to the superusers by e-mail."""

    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="deliveries")
    product = models.ForeignKey(Product, models.CASCADE, null=True, related_name="+")
    # A list of `knugi.alerts.content.Section`, put into words when it is sent.
    content = models.JSONField()
    # Of one product's part of a digest: the end of its week. The parts that share it go as one message.
    digest_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # When to try next. Null once no recipient waits for it, and for a test, which is tried once.
    due_at = models.DateTimeField(null=True, db_index=True)
    # Until then, on the database's clock, a process is sending it.
    leased_until = models.FloatField(default=0)
    attempts = models.IntegerField(default=0)
    # When the last of its recipients took it, if all did.
    sent_at = models.DateTimeField(null=True)
    error = models.JSONField(null=True)
    # For each recipient that has answered, a `Fate` and its reason.
    fates = models.JSONField(default=dict)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        db_table = "alert_deliveries"
        default_permissions = ()
        indexes = [models.Index(fields=["created_at"], condition=Q(due_at=None), name="deliveries_by_age")]

    def __str__(self) -> str:
        return f"alert #{self.pk}"

    @property
    def error_text(self) -> str:
        return say(self.error)

    @property
    def has_reached_some(self) -> bool:
        return any(fate == Fate.SENT for fate, _reason in self.fates.values())

    @property
    def is_unconfirmed(self) -> bool:
        return any(fate == Fate.UNCONFIRMED for fate, _reason in self.fates.values())

    @property
    def can_be_sent_again(self) -> bool:
        """Whether it has failed, and is being retried or was refused."""
        is_refused = any(fate == Fate.REFUSED for fate, _reason in self.fates.values())
        return bool(self.error and (self.due_at or is_refused)) and self.content[0]["kind"] != "test"

    @property
    def address_fates(self) -> list[tuple[str, Fate, str]]:
        """Each e-mail address that has been tried, with its fate and the reason in the active language."""
        return [(name, Fate(fate), say(reason)) for name, (fate, reason) in sorted(self.fates.items()) if name]

    def awaited_by(self, channel: Channel) -> list[str]:
        return [name for name in channel.recipients if self.fates.get(name, [Fate.WAITING])[0] == Fate.WAITING]


class ToldCause(models.Model):
    """The last word on a cause of errors or, with `is_notice`, of notices, whose `cause` is then its `code`.

    A large move is remembered like a notice, with the id of its site change as the `key`.
    """

    product = models.ForeignKey(Product, models.CASCADE, null=True, related_name="+", db_index=False)
    is_notice = models.BooleanField(default=False)
    code = models.CharField(max_length=200)
    key = models.CharField(max_length=300, blank=True)
    told_at = models.DateTimeField(default=NEVER)
    # How many errors were open then, and how many of those had broken lately. A job that is failing counts as one.
    open = models.IntegerField(default=0)
    reach = models.IntegerField(default=0)
    # The count was taken during a crawl, so the whole count is still to be told.
    mid_crawl = models.BooleanField(default=False)
    # Slow growth has been told, so more of it is held back.
    growing = models.BooleanField(default=False)
    # The POSIX times at which it was last told that the site had ended it.
    endings = models.JSONField(default=list)
    flapping = models.BooleanField(default=False)

    class Meta:
        db_table = "told_causes"
        default_permissions = ()
        indexes = [models.Index(fields=["product", "code", "key"], name="told_by_cause")]

    def __str__(self) -> str:
        return f"{self.code} {self.key}"


def same_cause() -> Q:
    """For a subquery between findings and `ToldCause`s."""
    return Q(product=OuterRef("product"), code=OuterRef("code"), key=OuterRef("key"))


def told_as_ended() -> Exists:
    """Picks the findings of which the last word was that their cause is over."""
    return Exists(ToldCause.objects.filter(same_cause(), is_notice=False, open=0))
