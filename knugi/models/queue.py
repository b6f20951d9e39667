"""The crawl queue and its leases. Times here are seconds on the database's clock, never on a machine's."""

from django.db import models


class Worker(models.Model):
    """A process that does background work. Every lease that it holds lapses with `alive_until`."""

    name = models.CharField(max_length=300)
    is_celery = models.BooleanField(default=False)
    alive_until = models.FloatField()

    class Meta:
        db_table = "workers"

    def __str__(self) -> str:
        return self.name


class Host(models.Model):
    """A host name. Only the worker that leases it sends it requests."""

    name = models.CharField(max_length=255, unique=True)
    worker = models.ForeignKey(Worker, models.PROTECT, null=True, related_name="hosts")
    # The ids of the queued pages that the worker took: the suspects, should it die.
    in_hand = models.JSONField(default=list)
    # When its last page ended.
    free_at = models.FloatField(default=0)
    # None of its queued pages can start before this. Null when none is queued.
    due_at = models.FloatField(null=True, db_index=True)
    # Until then the crawl leaves the lease to a task that waits to read a sitemap.
    wanted_until = models.FloatField(default=0)
    crawl_delay = models.FloatField(default=0)
    paused_until = models.FloatField(default=0)
    # The page whose answer caused the last long pause.
    paused_by = models.BigIntegerField(null=True)
    # Answers of 429 in a row.
    refusals = models.IntegerField(default=0)
    # While its answers only ask for long pauses: the `origin` and `status` of the last, and `since` when.
    unavailable = models.JSONField(null=True)
    # While it fails as a whole: see `hosts/outages.py`.
    failing = models.JSONField(null=True)
    # The origin, start and end of each recent outage that was too short to tell.
    short_outages = models.JSONField(null=True)

    class Meta:
        db_table = "hosts"

    def __str__(self) -> str:
        return self.name


class QueuedPage(models.Model):
    """A page that a run has yet to record."""

    run = models.ForeignKey("knugi.Run", models.CASCADE, related_name="queue", db_index=False)
    page = models.ForeignKey("knugi.Page", models.CASCADE, related_name="queued")
    host = models.ForeignKey(Host, models.PROTECT, related_name="queue", db_index=False)
    # Among a host's pages the lowest rank goes first, then the lowest id.
    rank = models.SmallIntegerField()
    failures = models.SmallIntegerField(default=0)
    crashes = models.SmallIntegerField(default=0)
    not_before = models.FloatField(default=0)

    class Meta:
        db_table = "crawl_queue"
        constraints = [models.UniqueConstraint(fields=["run", "page"], name="page_queued_once_per_run")]
        indexes = [models.Index(fields=["host", "rank", "id"], name="queue_in_order")]

    def __str__(self) -> str:
        return f"page {self.page_id} of run {self.run_id}"
