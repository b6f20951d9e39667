"""What a document yields, and how much of it."""

import re
from dataclasses import dataclass
from datetime import datetime

from knugi.messages import Message, Refusal
from knugi.net.urls import normalise
from knugi.sources.formats.dates import read_lastmod

# The sitemap protocol's "50 MB" is 52,428,800 bytes, and generators fill files right up to it.
MAX_BYTES = 50 * 2**20
MAX_URLS = 1_000_000
UNREADABLE = "\ufffd"
PASSWORD = re.compile(r"(?<=//)[^/\s]*@")


@dataclass(frozen=True, slots=True)
class Listed:
    """A page. `line` is "12", or "Pages:12" in a sheet called Pages."""

    url: str
    lastmod: datetime | None
    line: str


@dataclass(frozen=True, slots=True)
class Child:
    """A sitemap that an index points at."""

    url: str
    lastmod: datetime | None = None


@dataclass(frozen=True, slots=True)
class Rejected:
    """A row that was meant to name a page and does not."""

    line: str
    text: str
    reason: Message


@dataclass(frozen=True, slots=True)
class Retired:
    """A row of Knugi's own export that is marked as retired, and so must not bring its page back."""


Entry = Listed | Child | Rejected | Retired


class WebPage(Refusal):
    """The document is HTML, so the caller may look for the site's sitemaps instead."""


def rejected(line: str, text: str, reason: Message) -> Rejected:
    """Keep only a short, printable start of the text, without a password: it is going to be stored and shown."""
    text = PASSWORD.sub("***@", text[:4096])
    return Rejected(line, "".join(char if char.isprintable() else " " for char in text[:200]), reason)


def entry(line: str, text: str, lastmod: str = "", base: str | None = None) -> Listed | Rejected:
    if UNREADABLE in text:
        return rejected(line, text, Message("The URL holds a damaged character or an XML entity."))
    try:
        return Listed(normalise(text, base), read_lastmod(lastmod), line)
    except Refusal as refusal:
        return rejected(line, text, refusal.message)


def is_marked(value: object) -> bool:
    """Whether a cell says yes, as any format of export writes it."""
    return str(value).lower() in ("true", "1")


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Refusal("The file holds more than %(limit)s MB once unpacked. Split it up.", limit=MAX_BYTES // 2**20)


def check_count(count: int) -> None:
    if count > MAX_URLS:
        raise Refusal("The file lists more than %(limit)s URLs. Split it up.", limit=f"{MAX_URLS:,}")
