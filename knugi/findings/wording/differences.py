"""What a page had before a finding opened on it, and what it had after."""

from collections.abc import Iterable
from typing import NamedTuple

from knugi.audit.changes import HREFLANG, NAMED, WATCH
from knugi.audit.codes import CODES, About, field_words
from knugi.audit.codes.words import FIELDS
from knugi.messages import Message
from knugi.models import Change, Finding
from knugi.models.fields import say

_MOST = 3
# The values that are Knugi's own terms, and not a page's.
_VALUES = {
    ("source", "listed"): Message("Listed in the source"),
    ("source", "robots_blocked"): Message("Blocked by robots.txt"),
    ("discovery", "linked"): Message("Linked, and so watched"),
    ("discovery", "unlinked"): Message("Retired, since nothing links to it"),
    ("discovery", "off"): Message("Retired, since discovery was switched off"),
    ("robots_txt", "allow"): Message("Crawling allowed"),
    ("robots_txt", "disallow"): Message("Crawling disallowed"),
}


class BeforeAfter(NamedTuple):
    field: Message
    before: str
    after: str


def value_words(field: str, value: str) -> Message | str:
    return _VALUES.get((field, value), value)


def value_text(value: str, field: str) -> str:
    """In the active language."""
    return say(words) if (words := _VALUES.get((field, value))) else value


def differences(finding: Finding, changes: Iterable[Change]) -> list[BeforeAfter]:
    """`changes` are all that the crawl which opened the finding saw on its page."""
    values = finding.values
    if not finding.last_good_at:
        return []
    if "before" in values and (field := _carried_field(finding)):
        return [BeforeAfter(field, values["before"], values.get("after", ""))]
    bearing = [change for change in changes if bears_on(finding.code, finding.key, change.field)]
    return [BeforeAfter(field_words(change.field), change.before, change.after) for change in bearing[:_MOST]]


def _carried_field(finding: Finding) -> Message | None:
    if finding.code == "watch_lost":
        return field_words(WATCH + finding.key)
    return FIELDS.get(finding.values.get("field", "")) or CODES[finding.code].compares


def bears_on(name: str, key: str, field: str) -> bool:
    """Whether a change of this field is what a finding of this code and key tells of."""
    code = CODES[name]
    if code.about not in (About.STRUCTURED_DATA, About.ITEM, About.OFFER):
        return field in code.fields or field.partition(":")[0] in code.fields
    if field in FIELDS or field.startswith((WATCH, HREFLANG, *NAMED)):
        return False
    return field.startswith(key) or key.startswith(field)
