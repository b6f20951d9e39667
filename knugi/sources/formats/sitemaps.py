"""Sitemaps, sitemap indexes, RSS and Atom, as sites really serve them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin
from xml.parsers import expat

from knugi.messages import Message, Refusal
from knugi.sources.formats.entries import (
    UNREADABLE,
    Child,
    Entry,
    Listed,
    Rejected,
    WebPage,
    check_count,
    entry,
    rejected,
)

HEAD = 2**16
MAX_DEPTH = 100
MAX_NAMES = 200  # Characters in the names of the elements around a record.
MAX_BREAKS = 50_000
ROOTS = "urlset|sitemapindex|rss|feed|rdf"
# Each alternative that can be long also ends at the end of the text, or an unclosed one would take quadratic time.
COMMENT = r"<!--.*?(?:-->|\Z)"
OPENING = re.compile(
    rf"{COMMENT}|<(?:(?P<root>(?:[\w.-]+:)?(?:{ROOTS}))|(?P<html>!doctype\s+html|html|head|body))[\s/>]", re.I | re.S
)
TAG = re.compile(r"[\s\ufeff]*<(?:[?!]|[\w.-]+(?::[\w.-]+)?[\s/>])", re.A)
FLAW = re.compile(rf"<!\[CDATA\[.*?(?:\]\]>|\Z)|{COMMENT}|<\?xml\s[^<>]*>|&(?!(?:amp|lt|gt|quot|apos);)(#?\w+;)?", re.S)
CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# A relative reference, as opposed to a word such as "None" or a URL that lacks its scheme.
RELATIVE = re.compile(r"(?!www\.|[\w-]+(?:\.[\w-]+)+(?::\d+)?/)[^/.?:]*[/.?]")

SITEMAP_RECORDS = ("url", "sitemap")  # Generators mix them up with their roots.
RECORDS = {
    "urlset": SITEMAP_RECORDS,
    "sitemapindex": SITEMAP_RECORDS,
    "rss": ("item",),
    "rdf": ("item",),
    "feed": ("entry",),
}
# Best first. FeedBurner puts a tracking address in `link` and the page's own in `origLink`.
ADDRESSES = ("loc", "feedburner:origlink", "link", "guid")
# Not `pubDate` or `dc:date`: they stay the same when a page is edited.
DATES = ("lastmod", "updated", "atom:updated", "a10:updated", "modified", "dcterms:modified")
PHP_MESSAGE = re.compile(r"\son line \d")


def is_markup(text: str) -> bool:
    """Whether this is XML or HTML, perhaps after a PHP warning or the sentence that a browser puts above XML."""
    opening = _opening(text)
    return bool(TAG.match(text) or (opening and "://" not in text[: opening.start()]))


def read_markup(text: str, base: str | None) -> tuple[str, Iterator[Entry]]:
    """The name of the root element, and the entries."""
    opening = _opening(text)
    if opening is None and text.lstrip().startswith("<?xml"):
        raise Refusal("This XML file is not a sitemap, an RSS feed or an Atom feed.")
    if opening is None or opening["html"]:
        raise WebPage("This is a web page, not a sitemap, a feed or a list of URLs.")
    check_count(text.count("</url>"))
    # What lies outside the root is left out, a DOCTYPE included, so no entity is ever defined.
    first_line = 1 + text.count("\n", 0, opening.start())
    text = text[opening.start() : _end(text, opening["root"])]
    text = FLAW.sub(_mend, CONTROL.sub(UNREADABLE, text))
    return opening["root"].lower().rpartition(":")[2], _Reader(base).read(text.encode(), first_line)


def _opening(text: str) -> re.Match[str] | None:
    return next((match for match in OPENING.finditer(text, 0, HEAD) if match.lastgroup), None)


def _end(text: str, root: str) -> int | None:
    """Where the last document ends, unless it is cut short."""
    closing = f"</{root}>"
    end = text.rfind(closing)
    return None if end < 0 or text.find(f"<{root}", end) >= 0 else end + len(closing)


def _mend(match: re.Match[str]) -> str:
    """Escape a bare ampersand, and mark an entity as unreadable so that it spoils one value and not the file."""
    if match[0] == "&":
        return "&amp;"
    if match[1]:
        return match[0] if _is_character(match[1]) else UNREADABLE
    return "" if match[0].startswith("<?") else match[0]


def _is_character(reference: str) -> bool:
    number = re.fullmatch(r"#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,8}));", reference)
    code = (int(number[1], 16) if number[1] else int(number[2])) if number else 0
    return code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0x10000 <= code <= 0x10FFFF


class _LeftOpen(Exception):
    """A record starts within another. The argument is where, in the data."""


class _Reader:
    """Collects the direct children of each record.

    Namespaces are not resolved, because sites leave them out, misspell them and use prefixes that they never declare.
    An extension such as `image:loc` is told from `loc` by a prefix that is not the record's own.
    """

    def __init__(self, base: str | None) -> None:
        self.bases = [base]  # One for each open element: xml:base is inherited.
        self.found: list[Entry] = []
        self.record = self.prefix = self.field = self.line = ""
        self.root = ""
        self.around: list[str] = []  # The elements that are open, outside any record.
        self.first_line, self.chunk_at = 1, 0
        self.offset = self.record_at = 0  # in the data: of what the parser is given, and of the latest record
        self.record_depth = 0
        self.fields: dict[str, tuple[str, str | None]] = {}
        self.text: list[str] = []

    def read(self, data: bytes, first_line: int) -> Iterator[Entry]:
        """A record that is not well formed counts as far as it was read, and the reading goes on at the next."""
        # A wrapper of our own lets several documents follow one another, as joined files do.
        opening, position, breaks, lost_others = b"<file>", 0, 0, False
        self.first_line = first_line
        while True:
            try:
                yield from self.parse(opening, data, position)
                break
            except (expat.ExpatError, _LeftOpen) as error:
                yield from self.found
                line = self.first_line + self.parser.CurrentLineNumber - 1
                # Of an end tag that does not match, the parser points at the name.
                broken_at = (
                    error.args[0] if isinstance(error, _LeftOpen) else self.offset + self.parser.ErrorByteIndex - 2
                )
                # An unclosed construct fails only at the end of the file, which must not be gone over again.
                resumed = self.next_record(
                    data, broken_at if isinstance(error, _LeftOpen) else max(broken_at, self.chunk_at + 1)
                )
                if resumed is None or (breaks := breaks + 1) > MAX_BREAKS:
                    raise Refusal(
                        "The XML is cut short or broken at line %(line)s, so nothing after that was read.", line=line
                    ) from error
            # An unclosed comment or CDATA section takes in the records that follow it.
            lost_others |= self.next_record(data, self.record_at + 1 if self.record_depth else broken_at) != resumed
            if self.record_depth and self.fields.keys() & {"loc", "link"}:
                yield self.finish()
            else:
                yield Rejected(str(line), f"<{self.record}>", Message("The XML of this entry is broken."))
            self.first_line += data.count(b"\n", position, resumed)
            opening, position = "".join(f"<{name}>" for name in self.around).encode(), resumed
            self.bases = [self.bases[len(self.around)]]
            self.around, self.found, self.record_depth, self.field = [], [], 0, ""
        if lost_others:
            raise Refusal("Entries whose XML is broken: %(count)s. Others were lost with them.", count=breaks)

    def parse(self, opening: bytes, data: bytes, position: int) -> Iterator[Entry]:
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.offset = position - len(opening)
        self.parser.Parse(opening)
        for start in range(position, len(data), HEAD):
            self.chunk_at = start
            self.parser.Parse(data[start : start + HEAD])
            yield from self.found
            self.found.clear()
        self.parser.Parse(b"</file>", True)
        yield from self.found

    def next_record(self, data: bytes, position: int) -> int | None:
        """Where the next one starts, or else the end tag of the element that holds them."""
        if not self.record or not 0 < sum(map(len, self.around)) < MAX_NAMES:
            return None
        record, holder = re.escape(self.prefix + self.record), re.escape(self.around[-1])
        found = re.compile(rf"<{record}[\s>]|</{holder}>".encode(), re.I).search(data, position)
        return found.start() if found else None

    def start(self, name: str, attributes: dict[str, str]) -> None:
        base = self.bases[-1]
        if "xml:base" in attributes:
            with suppress(ValueError):
                base = urljoin(base or "", attributes["xml:base"])
        self.bases.append(base)
        depth = len(self.bases)
        if depth > MAX_DEPTH:
            raise Refusal("The XML is nested more than %(limit)s levels deep.", limit=MAX_DEPTH)
        if not self.record_depth:
            prefix, colon, local = name.lower().rpartition(":")
            if local in RECORDS.get(self.root, ()):
                self.record, self.record_depth, self.prefix, self.fields = local, depth, prefix + colon, {}
                self.record_at = self.offset + self.parser.CurrentByteIndex
                self.line = str(self.first_line + self.parser.CurrentLineNumber - 1)
            else:
                self.around.append(name)
                self.root = local if local in RECORDS else self.root
        elif depth == self.record_depth + 1:
            if self.fields and name.lower() == self.prefix + self.record:
                raise _LeftOpen(self.offset + self.parser.CurrentByteIndex)
            self.start_field(name.lower().removeprefix(self.prefix), attributes)

    def start_field(self, name: str, attributes: dict[str, str]) -> None:
        if name == "link" and self.record in SITEMAP_RECORDS:
            return  # An hreflang alternate.
        if name == "link" and "href" in attributes:
            if attributes.get("rel", "alternate") == "alternate":
                is_page = "html" in attributes.get("type", "html")
                self.fields.setdefault("link" if is_page else "guid", (attributes["href"].strip(), self.bases[-1]))
        elif (name in ADDRESSES or name in DATES) and attributes.get("isPermaLink", "").lower() != "false":
            self.field, self.text = name, []
            self.parser.CharacterDataHandler = self.text.append

    def end(self, name: str) -> None:
        depth = len(self.bases)
        base = self.bases.pop()
        if self.field and depth == self.record_depth + 1:
            value = "".join(self.text).strip()
            # Many feeds put a mere id in `guid` without saying so.
            if value and (self.field != "guid" or value.startswith("http")):
                self.fields.setdefault(self.field, (value, base))
            self.field = ""
            self.parser.CharacterDataHandler = None
        elif depth == self.record_depth:
            self.record_depth = 0
            self.found.append(self.finish())
        elif not self.record_depth:
            self.around.pop()

    def finish(self) -> Entry:
        address = next((self.fields[name] for name in ADDRESSES if name in self.fields), None)
        if address is None:
            return Rejected(self.line, f"<{self.record}>", Message("The entry has no URL."))
        text, base = address
        if PHP_MESSAGE.search(text):
            return rejected(self.line, text, Message("The URL holds a server's error message."))
        lastmod = next((self.fields[name][0] for name in DATES if name in self.fields), "")
        found = entry(self.line, text, lastmod, base if self.record == "entry" or RELATIVE.match(text) else None)
        is_child = self.record == "sitemap" or (self.root == "sitemapindex" and text.endswith((".xml", ".gz")))
        return Child(found.url, found.lastmod) if is_child and isinstance(found, Listed) else found
