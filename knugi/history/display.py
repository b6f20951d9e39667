"""An entry's values in the reader's language."""

from typing import Any, NamedTuple

from django.utils.text import capfirst
from django.utils.translation import gettext

from knugi.models import HistoryEntry
from knugi.models.fields import say


class ValueChange(NamedTuple):
    """`old` is None for what was added, and `new` for what was deleted. Both are None if they were not recorded."""

    label: str
    old: list[str] | None
    new: list[str] | None


def differences_in(entry: HistoryEntry) -> list[ValueChange]:
    return [ValueChange(capfirst(gettext(label)), _worded(old), _worded(new)) for label, old, new in entry.changes]


def _worded(lines: list[Any] | None) -> list[str] | None:
    return lines and [line if isinstance(line, str) else capfirst(say(line)) for line in lines]
