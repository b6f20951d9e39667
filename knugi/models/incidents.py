"""What broke and what became of it. These rows outlast the pages and findings that they tell of."""

from datetime import date
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef

from knugi.models.products import Product, ScopedQuerySet


class Incident(models.Model):
    """The errors and warnings of one cause that broke together. The cause breaking again is another incident."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="incidents", db_index=False)
    code = models.CharField(max_length=50)
    key = models.CharField(max_length=300, blank=True)
    from_first_crawl = models.BooleanField()
    subject_kind = models.CharField(max_length=10)

    # It happened between these two. The first is null when nothing is known to have been without it.
    last_good_at = models.DateTimeField(null=True)
    broken_by = models.DateTimeField()
    # When its first and its last finding were opened.
    found_at = models.DateTimeField()
    last_found_at = models.DateTimeField()
    # When the last of its findings ended, accepted ones included. No finding joins it after that.
    ended_at = models.DateTimeField(null=True)

    # The findings that it has had, and how many of them are known to have been deleted.
    size = models.IntegerField(default=0)
    deleted = models.IntegerField(default=0)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "incidents"
        default_permissions = ()
        indexes = [models.Index(fields=["product", "code", "key"], name="incidents_by_cause")]

    def __str__(self) -> str:
        return f"{self.code} {self.key} at {self.found_at}"


class IncidentStateQuerySet(models.QuerySet["IncidentState"]):
    def as_of(self, month: date) -> Self:
        """For each incident, the state in which that month left it."""
        later = IncidentState.objects.filter(incident=OuterRef("incident"), month__gt=OuterRef("month"))
        return self.filter(~Exists(later.filter(month__lte=month)), month__lte=month)


class IncidentState(models.Model):
    """An incident as a month left it, or as it stands in this one. A month that did not change it has no row."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="states", db_index=False)
    # The first day of a month in the product's time zone.
    month = models.DateField()
    # Whether it has errors. If so, the outcomes, the reach and the end below are those of its errors alone.
    is_error = models.BooleanField()

    open = models.IntegerField()
    fixed = models.IntegerField()
    accepted = models.IntegerField()
    closed = models.IntegerField()
    open_warnings = models.IntegerField()

    # The pages, files or addresses that it has hit. If only a sample was checked, `sample_of` pages could have it.
    subjects = models.IntegerField()
    sample_of = models.IntegerField(null=True)
    # One of them, an open one if there is any, and how many pages point at that if it is a link's target.
    example = models.CharField(max_length=2048, blank=True)
    pointing_pages = models.IntegerField()

    # When its oldest open finding was opened, and when the last one ceased to be open.
    open_since = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    # The latest opening, end or accept that it counts.
    last_event_at = models.DateTimeField()

    objects = IncidentStateQuerySet.as_manager()

    class Meta:
        db_table = "incident_states"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["incident", "month"], name="one_state_per_month")]

    def __str__(self) -> str:
        return f"incident {self.incident_id} in {self.month:%Y-%m}"

    @property
    def outcomes(self) -> dict[str, int]:
        """By the states of a finding, without those that none is in."""
        counts = {"resolved": self.fixed, "open": self.open, "accepted": self.accepted, "closed": self.closed}
        return {state: count for state, count in counts.items() if count}

    @property
    def findings(self) -> int:
        return sum(self.outcomes.values())

    @property
    def is_fixed(self) -> bool:
        return 0 < self.fixed == self.findings


class IncidentCursor(models.Model):
    """How far a product's incidents have followed its findings."""

    product = models.OneToOneField(Product, models.CASCADE, primary_key=True, related_name="incident_cursor")
    # A finding's `LAST_CHANGE`.
    last_change = models.BigIntegerField()
    # The states of all earlier months are final.
    month = models.DateField()

    class Meta:
        db_table = "incident_cursors"
        default_permissions = ()

    def __str__(self) -> str:
        return f"incidents of product {self.pk}"
