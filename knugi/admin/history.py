"""Changes in the admin's history, with their old and new values."""

import json
from typing import Any

from django.contrib.admin.models import CHANGE, LogEntry
from django.db.models import Model
from django.utils import translation
from django.utils.text import capfirst
from django.utils.translation import gettext, gettext_noop

from knugi.admin.cells import NOTHING
from knugi.timing.days import format_days


def log_values(user: Any, subject: Model, before: Model, after: Model, names: Any) -> None:
    """Note in the history of `subject` which of the named fields differ. The words are stored untranslated."""
    with translation.override(None):
        values = [
            [str(field.verbose_name), _shown(before, field), _shown(after, field)]
            for field in after._meta.fields
            if field.name in names and getattr(before, field.name) != getattr(after, field.name)
        ]
    if values:
        message = [{"changed": {"fields": [label for label, *_ in values]}, "values": values}]
        LogEntry.objects.log_actions(user.pk, [subject], CHANGE, message, single_object=True)


def logged_values(entry: LogEntry) -> list[tuple[str, str, str]]:
    """Each field's label, old value and new value, in the active language."""
    message = json.loads(entry.change_message) if entry.change_message.startswith("[{") else []
    return [
        (capfirst(gettext(label)), gettext(old), gettext(new))
        for part in message
        for label, old, new in part.get("values", ())
    ]


def _shown(row: Model, field: Any) -> str:
    value = getattr(row, field.name)
    if isinstance(value, bool):
        return gettext_noop("On") if value else gettext_noop("Off")
    if value in (None, "", []):
        return NOTHING
    return format_days(value) if isinstance(value, list) else str(dict(field.flatchoices).get(value, value))
