"""When a product is crawled, and how gently."""

from datetime import UTC, date, datetime, timedelta
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils.timezone import get_default_timezone
from django.utils.timezone import now as current_time
from django.utils.translation import gettext_lazy as _

from knugi.messages import Message
from knugi.models.fields import PRIORITIES, Validated, between, server_zone, validate_zone
from knugi.models.products import Product, ScopedQuerySet
from knugi.timing.days import ALL_DAYS, day_span, run_days, within_hours

MAX_INTERVAL = 3600
MAX_RETRIES = 10
# The fields that decide when it is due.
_WHEN = ("enabled", "days", "timezone", "hours_from", "hours_until")
_MOST_HOURS_TO_A_PASS = 63 * 24


class Schedule(Validated):
    product = models.OneToOneField(Product, models.CASCADE, related_name="schedule", verbose_name=_("product"))
    enabled = models.BooleanField(_("automatic runs"), default=True)
    days = models.JSONField(_("run days of the month"), default=list, blank=True)
    interval_seconds = models.IntegerField(
        _("crawl interval (seconds)"), default=1, validators=between(0, MAX_INTERVAL)
    )
    timezone = models.CharField(_("time zone"), max_length=64, default=server_zone, validators=[validate_zone])
    priority = models.IntegerField(_("priority"), default=0, choices=PRIORITIES)
    retries = models.IntegerField(_("retries"), default=2, validators=between(0, MAX_RETRIES))
    hours_from = models.IntegerField(_("crawl from (hour)"), null=True, blank=True, validators=between(0, 23))
    hours_until = models.IntegerField(_("crawl until (hour)"), null=True, blank=True, validators=between(0, 24))
    spot_checks = models.BooleanField(_("spot checks"), default=False, db_default=False)
    browser_check = models.BooleanField(_("browser check"), default=True, db_default=True)
    ask_as_googlebot = models.BooleanField(_("ask as Googlebot"), default=False, db_default=False)
    # Until each page has been read once, those that never were are due on every day.
    in_first_crawl = models.BooleanField(default=False, db_default=False, editable=False)
    # Knugi chose the days, and fits them to the site's size while the first crawl lasts.
    days_are_proposed = models.BooleanField(default=False, db_default=False, editable=False)
    last_triggered_date = models.DateField(_("last triggered date"), null=True, blank=True, editable=False)
    # When it last changed which hours are due: earlier run days are not held against it.
    changed_at = models.DateTimeField(default=current_time, editable=False)
    switched_off_on = models.DateField(null=True, blank=True, editable=False)
    # The last run day that was checked for having gone without a crawl.
    reviewed_on = models.DateField(null=True, blank=True, editable=False)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "cron_schedule"
        verbose_name = _("cron schedule")
        verbose_name_plural = _("cron schedules")
        constraints = [
            models.CheckConstraint(
                condition=models.Q(interval_seconds__range=(0, MAX_INTERVAL), retries__range=(0, MAX_RETRIES)),
                name="schedule_within_limits",
            )
        ]

    def __str__(self) -> str:
        return str(self.product)

    def clean(self) -> None:
        if not isinstance(self.days, list) or any(type(day) is not int or day not in ALL_DAYS for day in self.days):
            raise ValidationError({"days": _("Days are whole numbers from 1 to 31.")})
        self.days = sorted(set(self.days))
        if (self.hours_from is None) != (self.hours_until is None):
            raise ValidationError({"hours_until": _("Give both hours, or neither to crawl all day.")})
        if self.hours_until == 24:  # midnight is stored as 0, and the whole day as no hours
            self.hours_from, self.hours_until = (self.hours_from, 0) if self.hours_from else (None, None)
        if self.hours_from is not None and self.hours_from == self.hours_until:
            raise ValidationError({"hours_until": _("The two hours must differ. Leave both empty to crawl all day.")})

    @classmethod
    def of_all_products(cls) -> list["Schedule"]:
        """By product id, each with its product loaded."""
        return list(Schedule.objects.kept().select_related("product").order_by("product_id"))

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def has_automatic_runs(self) -> bool:
        return self.enabled and bool(self.days or self.in_first_crawl)

    def today(self, now: datetime) -> date:
        return now.astimezone(self.zone).date()

    def start_of_today(self, now: datetime) -> datetime:
        return day_span(self.today(now), self.zone)[0]

    def is_first_crawl_day(self, now: datetime) -> bool:
        """Whether only its first crawl makes it due today."""
        return self.in_first_crawl and self.today(now).day not in self.days

    def why_not_due(self, now: datetime) -> Message | None:
        local = now.astimezone(self.zone)
        if not self.enabled:
            return Message("automatic runs are off")
        if local.day not in self.days and not self.in_first_crawl:
            return Message("day %(day)s is not a run day", day=local.day)
        if not within_hours(local.hour, self.hours_from, self.hours_until):
            return Message("it is crawled from %(start)s:00 to %(end)s:00", start=self.hours_from, end=self.hours_until)
        return None

    def is_spot_checked(self, now: datetime) -> bool:
        hour = now.astimezone(self.zone).hour
        return self.enabled and self.spot_checks and within_hours(hour, self.hours_from, self.hours_until)

    def next_pass(self, now: datetime) -> datetime | None:
        """The first hourly pass after `now` that finds it due."""
        hour = now.astimezone(get_default_timezone()).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        passes = (hour + timedelta(hours=count) for count in range(1, _MOST_HOURS_TO_A_PASS))
        return next((moment for moment in passes if not self.why_not_due(moment)), None)

    def note_change(self, values: dict[str, Any], now: datetime) -> None:
        """Call this before it takes these values. Being switched off excuses only the run days that end meanwhile."""
        changed = {name for name in _WHEN if values.get(name, getattr(self, name)) != getattr(self, name)}
        if "enabled" in changed and self.enabled:
            self.switched_off_on = self.today(now)
            changed.remove("enabled")
        elif "enabled" in changed and self.switched_off_on:
            if next(run_days(self.days, self.switched_off_on), date.max) >= self.today(now):
                changed.remove("enabled")
            self.switched_off_on = None
        if changed:
            self.changed_at = now

    def next_run_days(self, now: datetime, count: int = 5) -> list[date]:
        """The coming run days, today included."""
        return list(islice(run_days(self.days if self.enabled else (), self.today(now)), count))


@receiver(post_save, sender=Product)
def _give_schedule(instance: Product, created: bool, raw: bool, **_: object) -> None:
    """Every product has a schedule, however it was made. A restored dump brings its own."""
    if created and not raw:
        Schedule.objects.create(product=instance)
