from django.db import models
from django.utils import timezone

from knugi.models.products import Product


class ShellEdit(models.Model):
    """A change by a command or the shell. Django's own log cannot hold it, since an entry there needs a user."""

    # Null for the global settings.
    product = models.ForeignKey(Product, models.CASCADE, null=True, related_name="+")
    made_at = models.DateTimeField(default=timezone.now)
    # In the form of Django's `change_message`.
    message = models.TextField()

    class Meta:
        db_table = "shell_edits"
        default_permissions = ()

    def __str__(self) -> str:
        return self.message
