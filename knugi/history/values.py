"""A row's values as the history stores them, in English, and as it shows them, in the reader's language."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Model
from django.utils import translation
from django.utils.functional import Promise
from django.utils.text import capfirst
from django.utils.translation import gettext

from knugi.messages import Message
from knugi.models import HistoryEntry
from knugi.models.fields import say
from knugi.timing.days import ALL_DAYS, format_days

# Labels, such as `_("name")`, with their values: text, a number, a bool, a `Message`, or a list of these.
Values = dict[Any, Any]

# How many of a long list an entry names.
NAMED = 20

_SECRET_FIELDS = ("heartbeat_url", "password", "secret_name", "secret_value")


@dataclass
class _Secret:
    """It is compared like any other value, but never stored."""

    value: str


def values_of(row: Model, names: Collection[str] | None = None) -> Values:
    """The named fields, or else all that a user can set."""
    fields = row._meta.fields
    if names is None:
        names = [field.name for field in fields if field.editable and not (field.primary_key or field.is_relation)]
    return {field.verbose_name: _value(row, field) for field in fields if field.name in names}


def untranslated(label: Any) -> Message:
    """A lazy translation as a message, which can be stored."""
    with translation.override(None):
        return Message.load([str(label).replace("%", "%%"), {}])


def first_few(lines: list[Any], count: int) -> list[Any]:
    """The start of a list of `count` things, and how many more there are."""
    named = lines[:NAMED]
    return [*named, Message("and %(count)s more", count=count - len(named))] if count > len(named) else named


def differences(before: Values | None, after: Values | None) -> list[list[Any]]:
    """Rows of [label, old, new]. What was added has no `before`, and what was deleted has no `after`."""
    old, new = _by_english_label(before), _by_english_label(after)
    rows = []
    for label in old | new:
        was, now = _lines(old.get(label)), _lines(new.get(label))
        if was != now:
            stored_old = None if before is None else _without_secrets(was, Message("(secret)"))
            stored_new = None if after is None else _without_secrets(now, Message("(new secret)"))
            rows.append([label, stored_old, stored_new])
    return rows


def _value(row: Model, field: Any) -> Any:
    value = getattr(row, field.name)
    if value in (None, ""):
        return None
    if field.name in _SECRET_FIELDS:
        return _Secret(value)
    if field.name == "days":
        return Message("Every day") if len(value) == len(ALL_DAYS) else value and format_days(value)
    label = dict(field.flatchoices).get(value, value) if field.choices else value
    return untranslated(label) if isinstance(label, Promise) else label


def _by_english_label(values: Values | None) -> dict[str, Any]:
    items = list((values or {}).items())
    with translation.override(None):
        return {str(label): value for label, value in items}


def _lines(value: Any) -> list[Any]:
    match value:
        case None:
            return []
        case bool():
            return [(Message("On") if value else Message("Off")).dump()]
        case Message():
            return [value.dump()]
        case _Secret():
            return [value]
        case list():
            return [line for each in value for line in _lines(each)]
    return list(str(value).splitlines())


def _without_secrets(lines: list[Any], stand_in: Message) -> list[Any]:
    return [stand_in.dump() if isinstance(line, _Secret) else line for line in lines]


class ValueChange(NamedTuple):
    """`old` is None for what was added, and `new` for what was deleted. Both are None if they were not recorded."""

    label: str
    old: list[str] | None
    new: list[str] | None


def differences_in(entry: HistoryEntry) -> list[ValueChange]:
    return [ValueChange(capfirst(gettext(label)), _worded(old), _worded(new)) for label, old, new in entry.changes]


def _worded(lines: list[Any] | None) -> list[str] | None:
    return lines and [line if isinstance(line, str) else capfirst(say(line)) for line in lines]
