"""Redirect maps, and how each row stood when it was last checked."""

from datetime import datetime
from typing import Any, Self

from django.db import models
from django.db.models import Q
from django.utils import timezone

from knugi.audit.codes import sentence
from knugi.audit.codes.redirects import CONFLICT, INVALID
from knugi.models.fields import say
from knugi.models.products import Product, ScopedQuerySet
from knugi.models.tasks import Task, TaskQuerySet


class RedirectMap(models.Model):
    product = models.ForeignKey(Product, models.CASCADE, related_name="redirect_maps")
    name = models.CharField(max_length=255)
    # It is checked on run days and after deploys, and its faults are findings.
    is_kept = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        db_table = "redirect_maps"
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["product"], condition=Q(is_kept=True), name="one_kept_map")]

    def __str__(self) -> str:
        return self.name

    @property
    def tasks(self) -> TaskQuerySet[Task]:
        return Task.objects.filter(product=self.product_id, kind=Task.Kind.REDIRECTS, options__map=self.pk)


class RowQuerySet(models.QuerySet["RedirectRow"]):
    def of_kept_map(self, product: Product) -> Self:
        return self.filter(map__product=product, map__is_kept=True)

    def readable(self) -> Self:
        return self.exclude(fault=INVALID)

    def due(self, since: datetime) -> Self:
        """Those that have not been checked since then, or whose host has never been seen."""
        return self.readable().filter(Q(checked_at=None) | Q(checked_at__lt=since) | ~Q(key=""))

    def at(self, origin: str) -> Self:
        return self.filter(Q(old__startswith=f"{origin}/") | Q(new__startswith=f"{origin}/"))


class RedirectRow(models.Model):
    """`old` and `new` are normalised URLs, or what was written in a row that cannot be read."""

    map = models.ForeignKey(RedirectMap, models.CASCADE, related_name="rows")
    line = models.TextField()
    old = models.CharField(max_length=2048)
    new = models.CharField(max_length=2048)
    # The lines, its own among them, that cannot all be right.
    contradicts = models.TextField(blank=True)
    # A finding's code, key and values. Only the fault of a whole host has a key, which is its origin.
    fault = models.CharField(max_length=50, blank=True)
    key = models.CharField(max_length=300, blank=True)
    values = models.JSONField(default=dict)
    checked_at = models.DateTimeField(null=True)
    # When it last worked.
    good_at = models.DateTimeField(null=True)

    objects = RowQuerySet.as_manager()

    class Meta:
        db_table = "redirect_rows"
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.old} → {self.new}"

    @property
    def ok(self) -> bool:
        return bool(self.checked_at) and not self.fault

    @property
    def detail(self) -> str:
        """What is wrong, in the active language."""
        sentences = [sentence(self.fault, self.key, self.values)] if self.fault else []
        if self.contradicts and self.fault != CONFLICT:
            sentences.append(sentence(CONFLICT, "", {"lines": self.contradicts}))
        return " ".join(map(say, sentences))

    def as_exported(self) -> dict[str, Any]:
        values = (self.old, self.new, self.ok, self.fault, self.detail, self.line, self.checked_at)
        return dict(zip(EXPORTED, values, strict=True))


EXPORTED = ("from", "to", "ok", "fault", "detail", "line", "checked_at")
