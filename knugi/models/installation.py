"""What belongs to the installation as a whole: its settings, its state and its passes."""

from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from knugi.models.fields import Validated, as_validation_error, between
from knugi.net.urls import normalise

MAX_CAP = 100_000


class SingleRow(models.Model):
    id = models.IntegerField(primary_key=True, default=1, editable=False)

    class Meta:
        abstract = True

    @classmethod
    def load(cls) -> Self:
        """The row, or its defaults while nothing was saved. Reading never writes."""
        return cls._default_manager.first() or cls()


class AppSettings(SingleRow, Validated):
    class Order(models.TextChoices):
        BY_ID = "id", _("By id")
        FAIR = "fair", _("Fair shares")

    cron_max_urls_per_run = models.IntegerField(_("URL cap per cron run"), default=500, validators=between(0, MAX_CAP))
    share_order = models.CharField(_("order of products"), max_length=10, choices=Order, default=Order.BY_ID)
    max_live_tasks = models.IntegerField(_("limit on live tasks"), default=100, validators=between(1, 10_000))
    heartbeat_url = models.CharField(_("heartbeat URL"), max_length=2048, blank=True)

    class Meta:
        db_table = "app_settings"
        verbose_name = verbose_name_plural = _("global settings")
        constraints = [
            models.CheckConstraint(
                condition=models.Q(id=1, cron_max_urls_per_run__range=(0, MAX_CAP)), name="settings_within_limits"
            )
        ]

    def __str__(self) -> str:
        return gettext("global settings")

    def clean(self) -> None:
        if self.heartbeat_url:
            with as_validation_error("heartbeat_url"):
                self.heartbeat_url = normalise(self.heartbeat_url)

    @property
    def cap(self) -> int | None:
        return self.cron_max_urls_per_run or None


class SystemStatus(SingleRow):
    """What background processes want the console to know."""

    broker_trouble = models.JSONField(null=True)
    # The steps that failed in the last round of alerts.
    alert_failures = models.JSONField(default=list)
    # The last two times that jobs were looked at, which show how precisely they can fire.
    last_tick_at = models.DateTimeField(null=True)
    previous_tick_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "system_status"

    def __str__(self) -> str:
        return "system status"

    @classmethod
    def note(cls, **values: object) -> None:
        cls.objects.update_or_create(pk=1, defaults=values)


class Pass(models.Model):
    """One `run_cron` call. Its row proves that cron is alive."""

    started_at = models.DateTimeField(_("started"), default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(_("finished"), null=True)
    cap = models.IntegerField(_("cap"))
    by_serve = models.BooleanField(default=False)

    class Meta:
        db_table = "cron_passes"
        verbose_name = _("pass")
        verbose_name_plural = _("passes")

    def __str__(self) -> str:
        return f"#{self.pk}"
