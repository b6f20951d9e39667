"""Named jobs. A job has a kind and a schedule, and only creates tasks."""

import gzip
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from io import BytesIO
from itertools import islice
from typing import Any, Self
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils.timezone import now as current_time
from django.utils.translation import gettext_lazy as _

from knugi.messages import Message, Refusal
from knugi.models import query_views  # noqa: F401  (its signal handlers)
from knugi.models.fields import PRIORITIES, Validated, as_validation_error, between, server_zone, validate_zone
from knugi.models.products import Product, ScopedQuerySet, one_line
from knugi.models.schedules import MAX_RETRIES
from knugi.models.tasks import Task
from knugi.timing.timetable import MAX_LENGTH, Timetable

MAX_DELAY = 31 * 86400
KINDS = (Task.Kind.CRAWL, Task.Kind.LOAD, Task.Kind.EXPORT, Task.Kind.QUERY, Task.Kind.DELETE, Task.Kind.REPORT)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def is_job_name(name: str) -> bool:
    return bool(re.fullmatch(r"\w+", name)) and len(name.encode()) <= 128


def validate_name(name: str) -> None:
    if not is_job_name(name):
        raise ValidationError(_("Use only letters, digits and underscores, up to 128 bytes."))


class JobQuerySet(ScopedQuerySet["Job"]):
    def visible_to(self, user: Any) -> Self:
        jobs = super().visible_to(user)
        return jobs if user.is_superuser else jobs.filter(owner=user.pk).exclude(kind=Task.Kind.QUERY)

    def following(self, product: Product) -> Self:
        """The jobs that run after one of this product's, and would outlast it."""
        return self.kept().filter(after__product=product).exclude(product=product)

    def find(self, job: "Job | str") -> "Job":
        """The job as it is now."""
        if isinstance(job, Job):
            found = self.kept().filter(pk=job.pk).first()
        else:
            found = self.kept().filter(name=job).first() if is_job_name(job) else None
        if found is None:
            raise Refusal("There is no job “%(job)s”.", job=str(job))
        return found


class Job(Validated):
    name = models.CharField(
        _("name"),
        max_length=128,
        unique=True,
        validators=[validate_name],
        error_messages={"unique": _("A job of this name already exists.")},
    )
    kind = models.CharField(_("kind"), max_length=10, choices=[(kind.value, kind.label) for kind in KINDS])
    product = models.ForeignKey(
        Product, models.CASCADE, null=True, blank=True, related_name="jobs", verbose_name=_("product")
    )
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+", verbose_name=_("owner")
    )
    comment = models.TextField(_("comment"), max_length=2000, blank=True)
    # The options of its kind.
    options = models.JSONField(default=dict, blank=True)
    # Its address came from the console, so it reaches only connections and the data folder's exports/.
    confined = models.BooleanField(default=False)
    priority = models.IntegerField(_("priority"), default=0, choices=PRIORITIES)
    retries = models.IntegerField(_("retries"), default=0, validators=between(0, MAX_RETRIES))

    schedule = models.CharField(_("schedule"), max_length=MAX_LENGTH, blank=True)
    timezone = models.CharField(
        _("time zone"), max_length=64, default=server_zone, validators=[one_line, validate_zone]
    )
    delay = models.IntegerField(_("delay (seconds)"), default=0, validators=between(-MAX_DELAY, MAX_DELAY))
    starts_at = models.DateTimeField(_("start time"), null=True, blank=True)
    ends_at = models.DateTimeField(_("end time"), null=True, blank=True)
    after = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="followers", verbose_name=_("run after")
    )
    paused = models.BooleanField(_("paused"), default=False)

    # An interval counts from the minute in which the schedule was set.
    anchor = models.DateTimeField(default=current_time, editable=False)
    # The first scheduled time that has not fired, and when it is to start.
    next_at = models.DateTimeField(_("next time"), null=True, blank=True, editable=False)
    due_at = models.DateTimeField(null=True, blank=True, editable=False, db_index=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        db_table = "jobs"
        ordering = ["name"]
        verbose_name = _("job")
        verbose_name_plural = _("jobs")

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        with as_validation_error("schedule"):
            self.schedule = Timetable(self.schedule, ZoneInfo("UTC"), self.anchor).text
        if self.starts_at and self.ends_at and self.ends_at < self.starts_at:
            raise ValidationError({"ends_at": _("The end lies before the start.")})
        if self.pk and self in self.leaders():
            raise ValidationError({"after": _("That would be a cycle: the job would run after itself.")})

    def why_owner_may_not(self) -> Message | None:
        """Asked at every firing too, since a job must not outlast its owner's access."""
        if self.owner is None or (self.owner.is_active and self.owner.is_superuser):
            return None
        user = self.owner.get_username()
        if self.kind == Task.Kind.QUERY:
            return Message("Only an active superuser may own a query, and %(user)s is none.", user=user)
        if not Product.objects.visible_to(self.owner).filter(pk=self.product_id or 0).exists():
            return Message("The job needs a product of which its owner, %(user)s, is an active member.", user=user)
        if self.kind == Task.Kind.REPORT:
            # Naming recipients takes what it takes to send the product's alerts to them.
            to_mail = "knugi.add_channel" if "to" in self.options else "knugi.view_channel"
            if not self.owner.has_perms(["knugi.view_finding", to_mail]):
                return Message("The job's owner, %(user)s, may not mail this product's findings there.", user=user)
        return None

    @property
    def is_for_owner(self) -> bool:
        """Whether someone besides superusers may see it."""
        return bool(self.owner_id) and self.kind != Task.Kind.QUERY

    @property
    def folder(self) -> str:
        return self.product.folder_of(self.owner) if self.product else ""

    def leaders(self) -> Iterator["Job"]:
        """The job that it runs after, the one that that runs after, and so on."""
        job = self.after
        while job:
            yield job
            job = job.after

    def chain(self) -> Iterator["Job"]:
        """Itself, and every job that its success sets off."""
        yield self
        for follower in Job.objects.kept().filter(after=self, paused=False):
            yield from follower.chain()

    def clock_setter(self) -> "Job | None":
        """The job whose schedule gives this one its scheduled times: itself, or else the nearest that it runs after."""
        return next((job for job in (self, *self.leaders()) if job.schedule), None)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.schedule, self.zone, self.anchor, self.starts_at, self.ends_at)

    def next_times(self, now: datetime, count: int = 5) -> list[datetime]:
        return [time.astimezone(self.zone) for time in islice(self.timetable.times_after(now), count)]

    def wait_for_first_after(self, moment: datetime) -> None:
        self.next_at = None if self.paused else self.timetable.next_after(moment)
        self.due_at = self.next_at and self.next_at + timedelta(seconds=self.delay)


@receiver(pre_delete, sender=settings.AUTH_USER_MODEL)
def _pause_orphans(instance: Any, **_: object) -> None:
    """Without an owner a job is the operator's, and would go on sending rows to where someone who has left chose."""
    Job.objects.filter(owner=instance).update(paused=True, next_at=None, due_at=None)


class ChainedFiring(models.Model):
    """A job is owed a firing, because the job that it runs after has succeeded."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="chained_firings")
    scheduled_at = models.DateTimeField()
    last_scheduled_at = models.DateTimeField(null=True)
    by_hand = models.BooleanField()
    due_at = models.DateTimeField()

    class Meta:
        db_table = "chained_firings"
        default_permissions = ()

    def __str__(self) -> str:
        return f"job {self.job_id} for {self.scheduled_at}"

    @classmethod
    def follow(cls, task: Task) -> None:
        """Call this in the transaction in which the task succeeds, so that no crash can break the chain."""
        time, now = task.scheduled_at or task.created_at, current_time()
        followers = Job.objects.filter(after=task.job_id, paused=False)
        for job in followers.exclude(starts_at__gt=time).exclude(ends_at__lt=time):
            waits = job.delay > 0 and not task.by_hand
            cls.objects.create(
                job=job,
                scheduled_at=time,
                last_scheduled_at=task.last_scheduled_at,
                by_hand=task.by_hand,
                due_at=time + timedelta(seconds=job.delay) if waits else now,
            )


class Report(models.Model):
    """What a query returned. Its rows are gzipped lines of JSON."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="report")
    columns = models.JSONField()
    packed_rows = models.BinaryField()

    class Meta:
        db_table = "reports"
        default_permissions = ()

    def __str__(self) -> str:
        return f"report of task {self.pk}"

    def rows(self) -> Iterator[list[Any]]:
        with gzip.GzipFile(fileobj=BytesIO(self.packed_rows)) as lines:
            yield from map(json.loads, lines)

    def rows_with_times(self) -> Iterator[list[Any]]:
        """Times and dates are stored as text. A spreadsheet needs them as what they are."""
        return ([_as_time(value) for value in row] for row in self.rows())


def _as_time(value: Any) -> Any:
    if isinstance(value, str) and _ISO_DATE.match(value):
        with suppress(ValueError):
            time = datetime.fromisoformat(value) if "T" in value else date.fromisoformat(value)
            return time if time.isoformat() == value else value
    return value
