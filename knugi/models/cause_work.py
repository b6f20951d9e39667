"""Who has a cause, and what they have noted about it."""

from collections.abc import Collection, Sequence
from typing import Self

from django.conf import settings
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from knugi.models.alerts import same_cause
from knugi.models.findings import RECENT, Finding, FindingQuerySet
from knugi.models.products import Product, ScopedQuerySet


def possible_assignees(product: Product | OuterRef) -> QuerySet[User]:
    """The users who can open the product's causes."""
    readers = ModelBackend().with_perm("knugi.view_finding")
    return User.objects.filter(Q(is_superuser=True) | Q(products=product), is_staff=True, pk__in=readers).distinct()


class CauseWorkQuerySet(ScopedQuerySet["CauseWork"]):
    def current(self) -> Self:
        return self.filter(ended_at=None)

    def assigned(self) -> Self:
        """A cause whose assignee can no longer open it is nobody's."""
        return self.current().filter(Exists(possible_assignees(OuterRef("product")).filter(pk=OuterRef("assignee"))))

    def assignees(self, products: Collection[int]) -> dict[tuple[int, str, str], str]:
        """User names, by the product's id, the code and the key."""
        rows = self.assigned().filter(product__in=products).values_list("product", "code", "key", "assignee__username")
        return {(product, code, key): name for product, code, key, name in rows}

    def end_before(self, new: Sequence[Finding]) -> None:
        """Call this before these are stored. A cause that comes back after a quiet week is new work."""
        opened = {(each.product_id, each.code, each.key): each.opened_at for each in reversed(new)}
        products, codes = {each.product_id for each in new}, {each.code for each in new}
        for work in self.current().filter(product__in=products, code__in=codes):
            at = opened.get((work.product_id, work.code, work.key))
            if at and not work.findings.open_since(at - RECENT).exists():
                self.filter(pk=work.pk).update(ended_at=at)

    def covers_finding(self) -> Exists:
        """For picking the findings whose causes are among these."""
        return Exists(self.filter(same_cause()))


class CauseWork(models.Model):
    """One spell of work on a cause. It ends when the cause comes back long after it was over."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="cause_work")
    code = models.CharField(max_length=50)
    key = models.CharField(max_length=300, blank=True)
    ended_at = models.DateTimeField(null=True)

    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    ticket = models.CharField(max_length=2048, blank=True)

    # When someone last had it checked again, and the ids of the tasks that this started.
    checked_at = models.DateTimeField(null=True)
    check_tasks = models.JSONField(default=list)

    objects = CauseWorkQuerySet.as_manager()

    class Meta:
        db_table = "cause_work"
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["product", "code", "key"], condition=Q(ended_at=None), name="one_current_work_per_cause"
            )
        ]

    def __str__(self) -> str:
        return f"work on {self.code} {self.key}"

    @property
    def findings(self) -> FindingQuerySet:
        return Finding.objects.in_states(*Finding.State.values).filter(
            product=self.product_id, code=self.code, key=self.key
        )


class CauseNote(models.Model):
    work = models.ForeignKey(CauseWork, models.CASCADE, related_name="notes")
    # A user name, which outlasts its user. Empty for the shell.
    author = models.CharField(max_length=150, blank=True)
    written_at = models.DateTimeField(default=timezone.now)
    text = models.TextField()

    class Meta:
        db_table = "cause_notes"
        default_permissions = ()
        ordering = ["id"]

    def __str__(self) -> str:
        return self.text
