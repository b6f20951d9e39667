"""The items of a site change in words, the most important first."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from django.utils.text import Truncator

from knugi.audit.codes import field_words
from knugi.findings.wording.differences import value_words
from knugi.messages import Message
from knugi.net.urls import readable
from knugi.page_texts.edits import TEXT
from knugi.site_changes.items import ADDED, BACK, CHANGED, GAINED, GONE, LOST, MOVED, UNLISTED, Item

_IN_A_HEADLINE, _IN_FULL = 3, 12
_LONGEST_VALUE = 80

_REDIRECT_TO = Message("now redirect to %(after)s")
_WORDS = {
    (MOVED, GAINED): Message("moved to new addresses"),
    (GONE, LOST): Message("no longer exist"),
    (BACK, GAINED): Message("are back"),
    (ADDED, GAINED): Message("added to the site"),
    (UNLISTED, LOST): Message("left the sitemap or list"),
    ("redirect", GAINED): Message("now redirect elsewhere"),
    ("redirect", LOST): Message("no longer redirect"),
    ("form", LOST): Message("lost the form to %(target)s"),
    ("form", GAINED): Message("gained a form to %(target)s"),
    (TEXT, LOST): Message("lost the text “%(value)s”"),
    (TEXT, GAINED): Message("gained the text “%(value)s”"),
    ("loads", LOST): Message("no longer load %(kind)s from %(target)s"),
    ("loads", GAINED): Message("now load %(kind)s from %(target)s"),
}
_LOADED = {
    "script": Message("a script"),
    "stylesheet": Message("a stylesheet"),
    "frame": Message("a frame"),
    "image": Message("an image"),
}


class Reached(NamedTuple):
    """An item, with the number of its pages and those in words."""

    item: Item
    pages: int
    reach: Message

    @property
    def rank(self) -> tuple[int, int]:
        """The lowest is the most important."""
        return _weight(self.item), -self.pages


def _weight(item: Item) -> int:
    if item.field in (MOVED, GONE, "redirect", "robots", "robots_txt"):
        return 0
    if item.field == TEXT:
        return 4
    if item.verb == LOST:
        return 1
    return 2 if item.field in ("loads", "form", "title", "canonical", "host", ADDED) else 3


def item_words(item: Item) -> Message:
    """What follows the pages in a sentence, such as "lost the form to /cart"."""
    value, before, after = (value_words(item.field, _short(each)) for each in item[2:])
    if item.field in (MOVED, "redirect") and after:
        return _REDIRECT_TO.filled(after=after)
    if item.field == "form" and " " not in item.value:  # it is sent to the page itself
        return Message("lost a form") if item.verb == LOST else Message("gained a form")
    if words := _WORDS.get((item.field, item.verb)):
        kind, _space, target = item.value.partition(" ")
        return words.filled(value=value, kind=_LOADED.get(kind) or Message("a file"), target=_short(target))
    field = field_words(item.field)
    if item.verb == CHANGED:
        if before and after:
            return Message("%(field)s changed from “%(old)s” to “%(new)s”", field=field, old=before, new=after)
        if after:
            return Message("%(field)s changed to “%(new)s”", field=field, new=after)
        return Message("%(field)s changed", field=field)
    if shown := value or before or after:
        field = Message("%(field)s (%(value)s)", field=field, value=shown)
    return Message("%(field)s removed", field=field) if item.verb == LOST else Message("%(field)s added", field=field)


def _short(value: str) -> str:
    is_url = value.startswith(("http://", "https://")) and " " not in value
    return Truncator(readable(value) if is_url else value).chars(_LONGEST_VALUE, "…")


def lines(items: Iterable[Reached], most: int = _IN_FULL) -> list[Message]:
    """One for each reach, such as "24 of 24 pages like /item/*: lost the form to /cart; now load a script from…"."""
    ranked = sorted(items, key=lambda each: each.rank)
    by_reach: dict[str, list[Reached]] = {}
    for each in ranked[:most]:
        by_reach.setdefault(str(each.reach), []).append(each)
    said = [
        Message("%(pages)s: %(items)s", pages=alike[0].reach, items=_joined([item_words(each.item) for each in alike]))
        for alike in by_reach.values()
    ]
    if len(ranked) > most:
        said[-1] = _joined([said[-1], Message("and %(count)s more", count=len(ranked) - most)])
    return said


def headline(items: Iterable[Reached]) -> Message:
    return reduce(lambda a, b: Message("%(line)s. %(next)s", line=a, next=b), lines(items, _IN_A_HEADLINE))


def _joined(words: Sequence[Message]) -> Message:
    return reduce(lambda a, b: Message("%(item)s; %(next)s", item=a, next=b), words)
