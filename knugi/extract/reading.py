"""What is read from a page besides its facts. It varies from visit to visit, so only the latest is kept."""

import struct
from typing import NamedTuple, Self
from zlib import crc32

from knugi.extract.facts import PageFacts
from knugi.extract.link_list import LinkList
from knugi.net.compression import compress, zstd

PIECE = struct.Struct("<iH")
MAX_FULL_TEXT = 300_000


class BodyText(NamedTuple):
    """A page's visible text in outline. Amounts are bytes of UTF-8 without white space."""

    prose: int  # outside links, and apart from what the title and the h1 say
    linked: int
    # The hash and the amount of a sample of its text nodes, packed as `PIECE`. A link's amount is given as 0.
    pieces: bytes
    script: str  # "japanese", "latin", or "" for any other and for a mixture
    garbled: int  # the percentage of its characters that were decoded wrongly
    asks_password: bool
    drawn_by_script: bool
    layout: int  # a hash of its outermost elements, which the pages of one template share

    def amounts(self) -> dict[int, int]:
        """By hash, in the page's order."""
        return dict(PIECE.iter_unpack(self.pieces))


class FullText(NamedTuple):
    """All that a visitor reads but links that stand alone, with a line for each block. It is packed as it is stored."""

    checksum: int = 0
    compressed: bytes = b""

    @classmethod
    def pack(cls, text: str) -> Self:
        data = text[:MAX_FULL_TEXT].encode(errors="replace")
        return cls(crc32(data), compress(data))

    def unpack(self) -> str:
        return zstd.decompress(self.compressed).decode() if self.compressed else ""


class Reading(NamedTuple):
    facts: PageFacts
    text: BodyText | None  # only of HTML
    wording: dict[int, str]  # how the text's pieces begin, by their hash
    links: LinkList
    full_text: FullText
