"""Changes to products, schedules and settings in the admin's history, with their old and new values."""

import json
from collections.abc import Collection
from typing import Any

from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import Model, QuerySet
from django.utils import translation
from django.utils.text import capfirst
from django.utils.translation import gettext, gettext_noop

from knugi.models import AppSettings, Edit, Product
from knugi.timing.days import format_days


def log_values(by: Any, subject: Product | AppSettings, before: Model, after: Model, names: Collection[str]) -> None:
    """Note in the history of `subject` which of the named fields differ. The words are stored untranslated."""
    with translation.override(None):
        values = [
            [str(field.verbose_name), _shown(before, field), _shown(after, field)]
            for field in after._meta.fields
            if field.name in names and getattr(before, field.name) != getattr(after, field.name)
        ]
    if not values:
        return
    message = [{"changed": {"fields": [label for label, *_ in values]}, "values": values}]
    if by:
        LogEntry.objects.log_actions(by.pk, [subject], CHANGE, message, single_object=True)
    else:
        Edit.objects.create(product=subject if isinstance(subject, Product) else None, message=json.dumps(message))


def history_of(subject: Model) -> QuerySet[Any, Any]:
    """The newest first: the time, the message and the user's name, which is "" for a command or the shell."""
    entries = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(subject), object_id=subject.pk)
    rows: QuerySet[Any, Any] = entries.order_by().values_list("action_time", "change_message", "user__username")
    if isinstance(subject, Product | AppSettings):
        edits = Edit.objects.filter(product=subject if isinstance(subject, Product) else None)
        rows = rows.union(edits.values_list("made_at", "message", "username"), all=True)
    return rows.order_by("-action_time")


def logged_values(message: str) -> list[tuple[str, str, str]]:
    """Each field's label, old value and new value, in the active language."""
    return [
        (capfirst(gettext(label)), gettext(old), gettext(new))
        for part in (json.loads(message) if message.startswith("[{") else [])
        for label, old, new in part.get("values", ())
    ]


def logged_action(message: str) -> str:
    """Django's words for an entry without values."""
    return LogEntry(change_message=message).get_change_message()


def _shown(row: Model, field: Any) -> str:
    value = getattr(row, field.name)
    if isinstance(value, bool):
        return gettext_noop("On") if value else gettext_noop("Off")
    if value in (None, "", []):
        return "–"
    return format_days(value) if isinstance(value, list) else str(dict(field.flatchoices).get(value, value))
