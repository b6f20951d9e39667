"""A page's links, packed for sending between processes and for storing.

The list is cut into blocks after lines that are chosen by their own hash. So a menu gives the same blocks on every
page, whatever stands before it, and is stored about once.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

LINK, IMAGE, STYLESHEET, SCRIPT, CANONICAL, HREFLANG = "link", "image", "stylesheet", "script", "canonical", "hreflang"
KINDS = (LINK, IMAGE, STYLESHEET, SCRIPT, CANONICAL, HREFLANG)
ASSETS = (STYLESHEET, SCRIPT)
FILES = (*ASSETS, IMAGE)

_BLOCK_LINES = 16  # on average


class Link(NamedTuple):
    kind: str
    url: str  # normalised
    text: str = ""  # an anchor's text, an image's alt text, or an hreflang's language; one line without tabs
    nofollow: bool = False


class LinkList(NamedTuple):
    blocks: dict[int, bytes]  # by their digest, in order
    targets: bytes  # the `url_hash` of each address, joined

    def unpack(self) -> list[Link]:
        return [link for block in self.blocks.values() for link in links_in(block)]

    def digests(self) -> bytes:
        return struct.pack(f"<{len(self.blocks)}q", *self.blocks)


def pack(links: Iterable[tuple[str, str, str, bool]]) -> LinkList:
    """`links` have the fields of `Link`, and are distinct."""
    blocks, lines, targets = [], [], {}
    for kind, url, text, nofollow in links:
        lines.append(f"{kind}\t{url}\t{text}\t{'n' if nofollow else ''}")
        hashed = url_hash(url)
        targets[hashed] = True
        if hashed[0] % _BLOCK_LINES == 0:
            blocks.append(_block("\n".join(lines)))
            lines = []
    if lines:
        blocks.append(_block("\n".join(lines)))
    return LinkList(dict(blocks), b"".join(targets))


@lru_cache(maxsize=256)
def _block(text: str) -> tuple[int, bytes]:
    data = text.encode()
    compressor = zlib.compressobj(3, wbits=-12, memLevel=4)  # the usual tables take longer to set up than to use
    digest = int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)
    return digest, compressor.compress(data) + compressor.flush()


def fields_in(block: bytes) -> Iterator[list[str]]:
    """Each link's fields as text, which is quicker than `links_in`. `nofollow` is empty when false."""
    return (line.split("\t") for line in zlib.decompress(block, wbits=-12).decode().split("\n"))


def links_in(block: bytes) -> list[Link]:
    return [Link(kind, url, text, bool(nofollow)) for kind, url, text, nofollow in fields_in(block)]


def digests_in(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}q", packed)


def url_hash(url: str) -> bytes:
    """Enough to tell the addresses of one page apart, and to narrow a search for the pages that have one."""
    return zlib.crc32(url.encode()).to_bytes(4)


def hashes_in(targets: bytes) -> set[bytes]:
    return {targets[at : at + 4] for at in range(0, len(targets), 4)}
