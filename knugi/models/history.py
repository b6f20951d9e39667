"""Who changed what, with the old and the new values."""

from typing import Any, Self

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from knugi.models.fields import say
from knugi.models.products import Product


class HistoryQuerySet(models.QuerySet["HistoryEntry"]):
    def visible_to(self, user: Any) -> Self:
        if user.is_active and user.is_superuser:
            return self
        return self.filter(
            Q(reader_id=None) | Q(reader_id=user.pk),
            product__in=Product.objects.visible_to(user),
            permission__in=user.get_all_permissions(),
        )

    def about(self, subject: models.Model) -> Self:
        """A product's entries include those of everything that belongs to it."""
        if isinstance(subject, Product):
            return self.filter(product=subject)
        return self.filter(subject_type=subject._meta.model_name, subject_id=subject.pk)


class HistoryEntry(models.Model):
    """It keeps the names of its user and its product, and so outlives both."""

    made_at = models.DateTimeField(default=timezone.now)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    # Empty for a command or the shell.
    username = models.TextField(default="")
    product = models.ForeignKey(Product, models.SET_NULL, null=True, related_name="+")
    product_name = models.TextField(default="")
    # The model's name and the id of the row that was changed.
    subject_type = models.CharField(max_length=100)
    subject_id = models.BigIntegerField()
    # A stored `Message` that says what was done.
    action = models.JSONField()
    # Rows of [label, old, new]. A value is a list of lines, each text or a stored `Message`, or null if there was none.
    changes = models.JSONField(default=list)
    # What a member of the product needs to see the entry. Without one, it is for superusers only.
    permission = models.CharField(max_length=100, default="")
    # The id of the only member who may see it. It is no foreign key, since deleting them must not open it to all.
    reader_id = models.BigIntegerField(null=True)

    objects = HistoryQuerySet.as_manager()

    class Meta:
        db_table = "history"
        ordering = ["-id"]
        default_permissions = ()
        indexes = [models.Index(fields=["subject_type", "subject_id"], name="history_by_subject")]

    def __str__(self) -> str:
        return say(self.action)
