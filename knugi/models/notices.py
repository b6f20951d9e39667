from datetime import timedelta

from django.db import models
from django.utils import timezone

from knugi.models.fields import say
from knugi.models.products import Product
from knugi.models.tasks import Task

# One 31st may be 61 days from the next.
LONGEST_BETWEEN_RUN_DAYS = timedelta(days=62)


class Notice(models.Model):
    """Something other than a finding that people should be alerted to. It is kept for two months."""

    product = models.ForeignKey(Product, models.CASCADE, null=True, related_name="+")
    task = models.ForeignKey(Task, models.SET_NULL, null=True, related_name="+")
    cause = models.CharField(max_length=200)
    message = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    alerted = models.BooleanField(default=False)

    class Meta:
        db_table = "notices"

    def __str__(self) -> str:
        return say(self.message)
