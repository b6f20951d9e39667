"""A page's links, packed for sending between processes and for storing.

The list is cut into blocks after lines that are chosen by their own hash. So a menu gives the same blocks on every
page, whatever stands before it, and is stored about once.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise
from typing import Any, NamedTuple
from zlib import crc32

from knugi.net.compression import zstd
from knugi.net.url_variants import any_variant

LINK, IMAGE, STYLESHEET, SCRIPT, CANONICAL, HREFLANG = "link", "image", "stylesheet", "script", "canonical", "hreflang"
KINDS = (LINK, IMAGE, STYLESHEET, SCRIPT, CANONICAL, HREFLANG)
ASSETS = (STYLESHEET, SCRIPT)
FILES = (*ASSETS, IMAGE)

_BLOCK_LINES = 16  # on average
# Setting one up takes longer than a block does. It has a lock of its own.
_compressor = zstd.ZstdCompressor(level=1)


class Link(NamedTuple):
    kind: str
    url: str  # normalised
    text: str = ""  # an anchor's text, an image's alt text, or an hreflang's language; one line without tabs
    nofollow: bool = False


class LinkList(NamedTuple):
    blocks: dict[int, bytes]  # by their digest, in order
    targets: bytes  # the `url_hash` of each address and the `variant_hashes`, joined
    # A hash of the files whose address may be a page's, or None. Becoming such a file is a gain that `targets` hides.
    odd_files: int | None

    def unpack(self) -> list[Link]:
        return [link for block in self.blocks.values() for link in links_in(block)]

    def digests(self) -> bytes:
        return struct.pack(f"<{len(self.blocks)}q", *self.blocks)


def pack(links: Sequence[tuple[str, str, str, bool]]) -> LinkList:
    """`links` have the fields of `Link`, and are distinct."""
    lines = [f"{kind}\t{url}\t{text}\t{'n' if nofollow else ''}" for kind, url, text, nofollow in links]
    hashes = [url_hash(link[1]) for link in links]
    ends = [end for end, hashed in enumerate(hashes[:-1], 1) if hashed[0] % _BLOCK_LINES == 0]
    blocks = [_block("\n".join(lines[start:end])) for start, end in pairwise([0, *ends, len(lines)]) if end]
    return LinkList(dict(blocks), b"".join(dict.fromkeys(hashes + variant_hashes(links))), _odd_files(links))


def variant_hashes(links: Iterable[Sequence[Any]]) -> list[bytes]:
    """By these, the links to an address are found also when they add a query or a session's id to it."""
    urls = [link[1] for link in links if link[0] == LINK]
    return [url_hash(any_variant(url)) for url in urls if "?" in url or ";" in url or "(" in url]


def _odd_files(links: Sequence[tuple[str, str, str, bool]]) -> int | None:
    linked = {url for kind, url, _, _ in links if kind not in FILES}
    odd = {
        url
        for kind, url, _, _ in links
        if kind in FILES and (url in linked or (kind != IMAGE and not url.partition("?")[0].endswith((".css", ".js"))))
    }
    return crc32(" ".join(sorted(odd)).encode()) if odd else None


@lru_cache(maxsize=1024)
def _block(text: str) -> tuple[int, bytes]:
    """Those of a site's menus come with every page."""
    data = text.encode()
    digest = int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)
    return digest, _compressor.compress(data, _compressor.FLUSH_FRAME)


def links_in(block: bytes) -> list[Link]:
    lines = (line.split("\t") for line in _unpacked(block).decode().split("\n"))
    return [Link(kind, url, text, bool(nofollow)) for kind, url, text, nofollow in lines]


def without_texts(block: bytes) -> bytes:
    """Its lines, unpacked, for `targets_in`."""
    fields = _unpacked(block).split(b"\t")
    del fields[2::3]  # a line's last field and the next one's first are one here
    return b"\t".join(fields)


def targets_in(lines: bytes) -> Iterator[tuple[str, str, str]]:
    """Each link's kind, address and `nofollow`, which is empty when false."""
    fields = lines.decode().replace("\n", "\t").split("\t")
    return zip(fields[::3], fields[1::3], fields[2::3], strict=True)


def _unpacked(block: bytes) -> bytes:
    return zstd.ZstdDecompressor().decompress(block)


def digests_in(packed: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(packed) // 8}q", packed)


def url_hash(url: str) -> bytes:
    """Enough to tell the addresses of one page apart, and to narrow a search for the pages that have one."""
    return crc32(url.encode()).to_bytes(4)


def hashes_in(targets: bytes) -> set[bytes]:
    return {targets[at : at + 4] for at in range(0, len(targets), 4)}
