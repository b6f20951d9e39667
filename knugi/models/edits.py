from typing import Any

from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.db import models
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from knugi.models.installation import AppSettings
from knugi.models.products import Product


class Edit(models.Model):
    """A change that Django's own log cannot hold, since an entry there needs a user.

    It was made by a command or the shell, or by a user who has been deleted.
    """

    # Null for the global settings.
    product = models.ForeignKey(Product, models.CASCADE, null=True, related_name="+")
    made_at = models.DateTimeField(default=timezone.now)
    # Empty for a command or the shell.
    username = models.TextField(default="")
    # In the form of Django's `change_message`.
    message = models.TextField()

    class Meta:
        db_table = "edits"
        default_permissions = ()

    def __str__(self) -> str:
        return self.message


@receiver(pre_delete, sender=settings.AUTH_USER_MODEL)
def _keep_their_history(instance: Any, **_: object) -> None:
    products = {str(pk): pk for pk in Product.objects.values_list("pk", flat=True)}
    kinds = ContentType.objects.get_for_models(Product, AppSettings)
    entries = instance.logentry_set.filter(
        models.Q(content_type=kinds[Product], object_id__in=products) | models.Q(content_type=kinds[AppSettings])
    )
    Edit.objects.bulk_create(
        Edit(
            product_id=products[entry.object_id] if entry.content_type_id == kinds[Product].pk else None,
            made_at=entry.action_time,
            username=instance.get_username(),
            message=entry.change_message,
        )
        for entry in entries
    )
