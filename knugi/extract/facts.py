"""The shape of what is read from a page: plain JSON, the same for the same answer."""

from collections.abc import Sequence
from typing import NamedTuple, NotRequired, TypedDict

# Raise this whenever the same answer would give other facts. Facts of different versions are never compared.
VERSION = 2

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
    open_graph: dict[str, str]
    items: list[Item]
    schema_types: list[str]
    jsonld_invalid: bool
    jsonld_errors: list[JsonError]
    watched: list[Watched]
    cut: list[str]  # which of "h1s", "canonicals", "hreflang", "items" and "watched" reached their bound
