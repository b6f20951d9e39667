"""What several models share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _

from knugi.messages import Message, Refusal

PRIORITIES = [(2, _("Highest")), (1, _("High")), (0, _("Normal")), (-1, _("Low")), (-2, _("Lowest"))]


def say(message: Message | list[Any] | None) -> str:
    """A message, live or as stored, in the active language."""
    if message is None:
        return ""
    return (message if isinstance(message, Message) else Message.load(message)).render(_for_console)


def _for_console(template: str) -> str:
    """Where the command line names a flag, the console names the field."""
    fields = {"--column": gettext_noop("the field “URL column”"), "--encoding": gettext_noop("the field “Encoding”")}
    return gettext(fields.get(template, template))


@contextmanager
def as_validation_error(field: str | None = None) -> Iterator[None]:
    """Show a refusal the way forms and `full_clean` do."""
    try:
        yield
    except Refusal as refusal:
        text = say(refusal.message)
        raise ValidationError({field: text} if field else text) from None


def between(low: int, high: int) -> list[Any]:
    return [MinValueValidator(low), MaxValueValidator(high)]


def server_zone() -> str:
    return settings.TIME_ZONE


def validate_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValidationError(
            _("“%(name)s” is not a time zone. Use a name such as Asia/Tokyo."), params={"name": name}
        ) from None


class Validated(models.Model):
    """Checked on every save, so that the shell meets the same limits as the forms."""

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.full_clean()
        super().save(*args, **kwargs)

    def clean_fields(self, exclude: Collection[str] | None = None) -> None:
        for field in self._meta.fields:
            value = getattr(self, field.attname)
            # Django would round it down, and so turn an interval of 0.5 into none at all.
            if isinstance(field, models.IntegerField) and isinstance(value, float) and not value.is_integer():
                raise ValidationError({field.name: _("Enter a whole number.")})
        super().clean_fields(exclude)
