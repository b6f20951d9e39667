from django.db import models
from django.utils import timezone


class Submission(models.Model):
    """A form that was sent in the console, kept so that sending it again does nothing more."""

    # A hash of the user, the rendered form and all that was posted.
    digest = models.CharField(max_length=64, primary_key=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Where its outcome is to be seen. Empty while it is being acted on.
    location = models.TextField(blank=True)
    # The answer, which may show a token. It is encrypted with what only the sender's browser holds.
    answer = models.TextField(blank=True)

    class Meta:
        db_table = "form_submissions"
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest
