"""Background work of any kind. A run is the kind that crawls."""

from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar, Self
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knugi.messages import Message
from knugi.models.fields import say
from knugi.models.installation import Pass
from knugi.models.products import M, Product, ScopedQuerySet
from knugi.models.queue import Worker

LIVE = ("queued", "running")


class Shortfall(models.TextChoices):
    """What people are told of a task that `succeeded` without doing it all: its host was down, or it was a dry run."""

    NOTHING = "nothing_crawled", _("Nothing crawled")
    PART = "partly_crawled", _("Partly crawled")
    PREVIEWED = "nothing_added", _("Nothing added")
    COUNTED = "only_counted", _("Only counted")


_FELL_SHORT = models.Q(kind="crawl", state="succeeded", done__lt=models.F("total"))
_DRY_RUN = models.Q(state="succeeded", options__dry_run=True)
# `Task.outcome`, for a query.
OUTCOME = models.Case(
    models.When(_FELL_SHORT, done=0, then=models.Value(Shortfall.NOTHING)),
    models.When(_FELL_SHORT, then=models.Value(Shortfall.PART)),
    models.When(_DRY_RUN, kind="import", then=models.Value(Shortfall.PREVIEWED)),
    models.When(_DRY_RUN, then=models.Value(Shortfall.COUNTED)),
    default="state",
    output_field=models.CharField(),
)


class TaskQuerySet(ScopedQuerySet[M]):
    def live(self) -> Self:
        return self.filter(state__in=LIVE)

    def without_spot_checks(self) -> Self:
        return self.exclude(trigger=Task.Trigger.SPOT)

    def reviews_of(self, run_id: int) -> Self:
        return self.filter(kind=Task.Kind.REVIEW, options__run=run_id)

    def visible_to(self, user: Any) -> Self:
        """A job's tasks are its owner's business. Only a crawl is for every member, like its results."""
        tasks = super().visible_to(user)
        if user.is_superuser:
            return tasks
        open_to_them = models.Q(job_name="") | models.Q(owner=user.pk) | models.Q(kind=Task.Kind.CRAWL)
        return tasks.filter(open_to_them).exclude(kind=Task.Kind.QUERY)


class Task(models.Model):
    class Kind(models.TextChoices):
        CRAWL = "crawl", _("Crawl")
        IMPORT = "import", _("Import")
        LOAD = "load", _("Load")
        EXPORT = "export", _("Export")
        QUERY = "query", _("Query")
        DELETE = "delete", _("Deletion")
        REPORT = "report", _("Monthly report")
        REDIRECTS = "redirects", _("Redirect map")
        COMPARE = "compare", _("Comparison")
        PURGE = "purge", _("Removal of a product")
        FILES = "files", _("Check of a site’s files")
        BROWSER = "browser", _("Browser check")
        REVIEW = "review", _("Review of a site")
        GOOGLE = "google", _("Reading Search Console")

    class State(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        SUCCEEDED = "succeeded", _("Succeeded")
        FAILED = "failed", _("Failed")
        SKIPPED = "skipped", _("Skipped")
        CANCELLED = "cancelled", _("Cancelled")

    class Trigger(models.TextChoices):
        CRON = "cron", _("Cron")
        MANUAL = "manual", _("Manual run")
        HOOK = "hook", _("Deploy hook")
        JOB = "job", _("Job")
        SPOT = "spot", _("Spot check")

    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.QUEUED, db_index=True)
    trigger = models.CharField(_("started by"), max_length=10, choices=Trigger, default=Trigger.MANUAL)
    product = models.ForeignKey(Product, models.CASCADE, null=True, related_name="tasks", verbose_name=_("product"))
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", verbose_name=_("owner")
    )
    job = models.ForeignKey("knugi.Job", models.SET_NULL, null=True, related_name="tasks", verbose_name=_("job"))
    # Kept here, so that the history outlives the job.
    job_name = models.CharField(_("job"), max_length=128, blank=True, db_index=True)
    # A review, or part of a spot check, with nothing to say. Lists leave it out, and it is deleted after a week.
    quiet = models.BooleanField(default=False, db_default=False)
    # What its kind needs to know, and what it has to show afterwards.
    options = models.JSONField(default=dict)
    output = models.JSONField(default=dict)
    error = models.JSONField(_("error"), null=True)

    # The process that runs it or, for a crawl, sees it through. A task without one is there for the taking.
    worker = models.ForeignKey(Worker, models.SET_NULL, null=True, related_name="tasks")
    priority = models.SmallIntegerField(_("priority"), default=0)
    retries = models.SmallIntegerField(_("retries"), default=0)
    attempts = models.SmallIntegerField(_("attempts"), default=0)
    failures = models.SmallIntegerField(default=0)
    crashes = models.SmallIntegerField(default=0)
    not_before = models.DateTimeField(null=True)

    done = models.BigIntegerField(_("rows"), default=0)
    total = models.BigIntegerField(_("total"), null=True)

    scheduled_at = models.DateTimeField(_("scheduled time"), null=True)
    # The scheduled time before that one, where an incremental window begins.
    last_scheduled_at = models.DateTimeField(_("previous scheduled time"), null=True)
    # A person ran its job, or the job that began its chain.
    by_hand = models.BooleanField(default=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    started_at = models.DateTimeField(_("started"), null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)

    objects = TaskQuerySet.as_manager()

    class Meta:
        db_table = "tasks"
        verbose_name = _("task")
        verbose_name_plural = _("activity")
        constraints = [
            models.UniqueConstraint(
                fields=["job", "scheduled_at"], condition=models.Q(by_hand=False), name="each_time_fires_once"
            )
        ]

    def __str__(self) -> str:
        return f"{_('Preview') if self.is_preview else self.get_kind_display()} #{self.pk}"

    @property
    def is_preview(self) -> bool:
        return self.kind == Task.Kind.IMPORT and bool(self.options.get("dry_run"))

    @property
    def is_live(self) -> bool:
        return self.state in LIVE

    @property
    def outcome(self) -> str:
        """Its state as people are told it: a key of `OUTCOME_LABELS`."""
        if self.kind == self.Kind.CRAWL and self.state == self.State.SUCCEEDED and self.done < (self.total or 0):
            return Shortfall.PART.value if self.done else Shortfall.NOTHING.value
        if self.state == self.State.SUCCEEDED and self.options.get("dry_run"):
            return Shortfall.PREVIEWED.value if self.is_preview else Shortfall.COUNTED.value
        return self.state

    @property
    def outcome_label(self) -> str:
        return str(OUTCOME_LABELS[self.outcome])

    @property
    def why_unsuccessful(self) -> Message:
        """Of a task that has ended, and has not succeeded."""
        return Message.load(self.error) if self.error else Message("It was cancelled.")

    @property
    def notes(self) -> list[Message]:
        return [Message.load(note) for note in self.output.get("notes", {}).values()]

    @property
    def duration(self) -> timedelta | None:
        return (self.finished_at or timezone.now()) - self.started_at if self.started_at else None

    @property
    def zone(self) -> ZoneInfo:
        """That of its job when it fired, or else the server's."""
        return ZoneInfo(self.options.get("timezone", settings.TIME_ZONE))

    def log(self, message: Message) -> None:
        TaskLine.objects.create(task_id=self.pk, message=message.dump())

    def note(self, topic: str, message: Message) -> None:
        """Explain its counts wherever they are shown. It replaces the last note on the topic. Save `output` next."""
        self.output.setdefault("notes", {})[topic] = message.dump()


OUTCOME_LABELS = dict(Task.State.choices + Shortfall.choices)


class TaskLine(models.Model):
    """One line of a task's log."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="lines")
    at = models.DateTimeField(default=timezone.now)
    message = models.JSONField()

    class Meta:
        db_table = "task_log"
        ordering = ["id"]

    def __str__(self) -> str:
        return say(self.message)


class Run(Task):
    """`total` pages were queued for it, of which `done` have a result and `postponed` were left untried."""

    task = models.OneToOneField(Task, models.CASCADE, parent_link=True, primary_key=True, db_column="id")
    cron_pass = models.ForeignKey(Pass, models.SET_NULL, null=True, related_name="runs")
    interval_seconds = models.IntegerField(_("crawl interval (seconds)"))
    # Results without a final 2xx answer.
    broken = models.IntegerField(_("failed pages"), default=0)
    postponed = models.IntegerField(_("not tried"), default=0)
    down_origins = models.JSONField(default=list)
    # Only a spot check has a limit on its requests, and counts them.
    most_requests = models.IntegerField(null=True)
    requests = models.IntegerField(default=0, db_default=0)

    if TYPE_CHECKING:  # a run always has its product
        objects: ClassVar[TaskQuerySet["Run"]]
        product: Product

    class Meta:
        db_table = "crawl_runs"
        verbose_name = _("run")
        verbose_name_plural = _("runs")
