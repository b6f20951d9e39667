"""The shape of what is read from a page: plain JSON, the same for the same answer."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, NotRequired, TypedDict

# Raise this whenever the same answer would give other facts. `read_alike` says which versions can be compared.
VERSION = 3

# Of items within items.
MAX_DEPTH = 16

# Stands before a type that was written with no vocabulary, which search engines therefore ignore.
NO_VOCABULARY = "none:"

Headers = Sequence[tuple[str, str]]


class Watch(NamedTuple):
    """A value that a product tracks: the text, or else the named attribute, of what a CSS selector matches."""

    name: str
    selector: str
    attribute: str = ""


class Watched(TypedDict):
    name: str
    selector: str
    attribute: str
    value: str


class Item(TypedDict):
    """One thing in JSON-LD, Microdata or RDFa. Names from schema.org are short, and all others are full IRIs."""

    types: list[str]
    properties: dict[str, list["str | Item"]]
    id: NotRequired[str]
    syntax: NotRequired[str]  # on top-level items
    mixed: NotRequired[bool]  # a second, remote JSON-LD context may define the names that schema.org lacks


class JsonError(TypedDict):
    block: int
    line: int
    column: int
    excerpt: str


class IgnoredBlock(TypedDict):
    """JSON-LD that is JSON, and of which Google reads nothing all the same."""

    block: int
    reason: Literal["repeated_key", "encoded_twice"]
    key: str  # the repeated one, else ""


class PageFacts(TypedDict):
    version: int
    html: bool
    base: str  # from <base href>, else ""
    lang: str
    title: str
    titles: list[str]
    description: str
    descriptions: list[str]
    h1: str
    h1s: list[str]  # an h1 without text is given by its image's alt text
    headings: list[str]  # "h2 Delivery"
    canonical: str
    canonicals: list[str]  # distinct; those of the head first, then those of Link headers
    canonical_misplaced: str  # the first one outside the head
    canonical_invalid: str  # the first one that is no web address
    noindex: bool
    robots: list[str]  # the rules that bind Googlebot, from meta tags and headers together
    refresh: str  # where a meta refresh or a Refresh header sends the visitor
    hreflang: dict[str, list[str]]
    hreflang_misplaced: NotRequired[str]  # the address of the first one outside the head
    open_graph: dict[str, str]
    items: list[Item]
    schema_types: list[str]
    jsonld_invalid: bool
    jsonld_errors: list[JsonError]
    jsonld_ignored: NotRequired[list[IgnoredBlock]]
    too_long: NotRequired[bool]  # the HTML goes on past what Googlebot reads, and only that much was read
    tags: NotRequired[list[str]]  # the ids of analytics snippets; version 2 did not look
    watched: list[Watched]
    cut: list[str]  # which of "h1s", "canonicals", "hreflang", "items" and "watched" reached their bound


def read_alike(before: PageFacts, after: PageFacts) -> bool:
    """Whether any difference between the two is the page's doing, and not the reader's."""
    if before["version"] == 2 and after["version"] == 3:
        # Version 2 read a page to its end, and took the items of a block with a repeated key.
        repeats_a_key = any(block["reason"] == "repeated_key" for block in after.get("jsonld_ignored", []))
        return not (repeats_a_key or after.get("too_long"))
    return before["version"] == after["version"]
