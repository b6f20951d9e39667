"""The shape of what is read from a page: plain JSON, the same for the same answer."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, NotRequired, TypedDict

# Raise this whenever the same answer would give another reading, and name in `READ_SINCE` what is read anew.
VERSION = 5

# Of items within items.
MAX_DEPTH = 16

# Stands before a type that was written with no vocabulary, which search engines therefore ignore.
NO_VOCABULARY = "none:"
# How the names of tags and headers begin.
META, LINK_TAG, HEADER = "meta:", "link:", "header:"
IN_STOCK, SOLD_OUT = "in", "out"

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


class LeakedCode(TypedDict):
    sample: str
    in_prose: bool  # it stands in a longer passage, which may be about it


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
    items: list[Item]
    schema_types: list[str]
    jsonld_invalid: bool
    jsonld_errors: list[JsonError]
    jsonld_ignored: NotRequired[list[IgnoredBlock]]
    too_long: NotRequired[bool]  # the HTML goes on past what Googlebot reads, and only that much was read
    preloads_modules: NotRequired[bool]
    shadow_trees: NotRequired[bool]  # it has some, which were read as part of it
    tags: NotRequired[list[str]]  # the ids of analytics snippets
    named: NotRequired[dict[str, str]]  # the head's other tags and the binding headers, as "meta:og:image"
    forms: NotRequired[list[str]]  # "POST https://shop.example/cart/*"
    form_services: NotRequired[list[str]]  # the origins of frames, scripts and links that may stand in for a form
    loads: NotRequired[list[str]]  # "script https://cdn.example"
    stock: NotRequired[str]  # `IN_STOCK` or `SOLD_OUT`, by its buttons and labels
    code: NotRequired[dict[str, LeakedCode]]  # by the code of its finding
    watched: list[Watched]
    cut: list[str]  # which of "h1s", "canonicals", "hreflang", "items" and "watched" reached their bound


class ReadSince(NamedTuple):
    """Parts of a reading that before this version were not read, or were read otherwise on the pages of `where`."""

    version: int
    parts: tuple[str, ...]  # facts, "text", "links", or fields of the answer
    where: Callable[[PageFacts, PageFacts], object] = lambda before, after: True


_ITEMS = ("items", "schema_types", "jsonld_invalid", "jsonld_errors", "jsonld_ignored")
_BODY = (*_ITEMS, "h1", "h1s", "headings", "titles", "descriptions", "canonical_misplaced", "cut", "text", "links")

PARTS = ("named", "forms", "form_services", "loads", "stock", "code")
READ_SINCE = (
    ReadSince(3, ("tags", "hreflang_misplaced", "jsonld_ignored", "too_long", "needs_cookie", "barred_target")),
    ReadSince(3, _ITEMS, lambda before, after: after.get("jsonld_ignored")),
    ReadSince(3, _BODY, lambda before, after: after.get("too_long")),
    # An empty block of JSON-LD is no error.
    ReadSince(3, ("jsonld_invalid", "jsonld_errors"), lambda before, after: before["jsonld_invalid"]),
    ReadSince(4, (*_BODY, "watched", "shadow_trees"), lambda before, after: after.get("shadow_trees")),
    # More services are known, and more ways to write their snippets.
    ReadSince(4, ("tags",), lambda before, after: {*after.get("tags", ())} > {*before.get("tags", ())}),
    ReadSince(4, ("links",), lambda before, after: after.get("preloads_modules")),
    # Such a base is ignored, so relative addresses lead somewhere.
    ReadSince(
        4,
        (*_ITEMS, "base", "canonical", "canonicals", "canonical_invalid", "hreflang", "refresh", "links"),
        lambda before, after: before["base"].startswith(("javascript:", "data:")),
    ),
    ReadSince(5, PARTS),
)


def read_anew(before: PageFacts, after: PageFacts) -> set[str]:
    """The parts in which a difference may be the reader's doing. They have no baseline, and all others keep theirs."""
    newer = (each for each in READ_SINCE if each.version > before["version"])
    return {part for each in newer if each.where(before, after) for part in each.parts}
