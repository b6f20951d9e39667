"""Items as the three syntaxes' readers leave them, and how they are bounded for keeping."""

import html
import re
from dataclasses import dataclass, field
from unicodedata import normalize

from turbohtml import Element

from knugi.extract.dom import visible_text
from knugi.extract.facts import MAX_DEPTH, Item
from knugi.extract.text import MAX_NAME, MAX_URL, tidy

MAX_TYPES = 10
MAX_VALUES = 10_000
MAX_VALUE_TEXT = 300
MAX_CHARACTERS = 400_000
# Nested elements repeat each other's text, so what is read needs a bound as well as what is kept.
MAX_CHARACTERS_READ = 4_000_000
MAX_ELEMENTS = 20_000
# A namespace is repeated in every name that uses it.
MAX_NAMESPACE = 200

# These hold the page's body text, which is no fact. Only their presence is kept.
_BODY_TEXT = ("articleBody", "mainContentOfPage")
# Without its semicolon, `&copy=1` is part of an address.
_CHARACTER_REFERENCE = re.compile(r"&#?\w{1,32};")


@dataclass(eq=False, slots=True)
class Draft:
    """Unbounded, and it may hold itself. An element among its values stands for that element's text."""

    types: list[str]
    id: str = ""
    mixed: bool = False
    properties: dict[str, list["str | Element | Draft"]] = field(default_factory=dict)

    def add(self, name: str, value: "str | Element | Draft") -> None:
        self.properties.setdefault(name, []).append(value)


class Budget:
    """Turns one page's drafts into items, until a bound is reached."""

    def __init__(self) -> None:
        self.exceeded = False
        self._values = MAX_VALUES
        self._characters = MAX_CHARACTERS
        self._characters_read = MAX_CHARACTERS_READ

    def allows_more(self) -> bool:
        self._values -= 1
        if self._values < 0 or self._characters < 0 or self._characters_read < 0:
            self.exceeded = True
            return False
        return True

    def item(self, draft: Draft, above: tuple[Draft, ...] = ()) -> Item:
        item = Item(types=sorted({self._name(name) for name in draft.types[:MAX_TYPES] if name}), properties={})
        self.exceeded |= len(draft.types) > MAX_TYPES
        if draft.id:
            item["id"] = self._name(draft.id, MAX_URL)
        if draft.mixed:
            item["mixed"] = True
        if draft in above:
            return item
        if len(above) >= MAX_DEPTH:
            self.exceeded = True
            return item
        above += (draft,)
        for written, values in draft.properties.items():
            name, kept = self._name(written), []
            for value in values:
                if not self.allows_more():
                    return item
                if finished := self.item(value, above) if isinstance(value, Draft) else self._text(name, value):
                    kept.append(finished)
            if kept:
                item["properties"].setdefault(name, []).extend(kept)
        return item

    def _name(self, written: str, limit: int = MAX_NAME) -> str:
        self._characters_read -= len(written)
        name = tidy(written, limit)
        self._characters -= len(name)
        return name

    def _text(self, name: str, value: str | Element) -> str:
        if name in _BODY_TEXT:
            return "…"
        if isinstance(value, str):
            text = value
        else:
            self._characters_read -= len(value.inner_html)
            text = visible_text(value)
        if "&" in text:
            # Templates escape text inside scripts too, and Google undoes that once.
            text = _CHARACTER_REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)
        is_address = text.lstrip().startswith(("http://", "https://", "/"))
        return self._name(normalize("NFC", text).strip(), MAX_URL if is_address else MAX_VALUE_TEXT)
