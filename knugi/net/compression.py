"""Undoing Content-Encoding a piece at a time. urllib3 can too, but takes a stream that was cut off for a whole one."""

import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain

import brotli

from knugi.net.fetch import Deadline, Failure

# The one import of zstd, which others take from here.
if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Some servers send Brotli or Zstandard whatever is asked for, so those are read too.
ACCEPT_ENCODING = "gzip, deflate"
MAX_ENCODINGS = 3
CHUNK_BYTES = 256 * 1024

_GZIP_MAGIC = b"\x1f\x8b"
# RFC 9659 bounds the window, which is memory that the server makes its reader set aside, at 8 MiB.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}

Chunks = Iterator[bytes]


def compress(data: bytes) -> bytes:
    """For storing, at a quick level, since the crawl waits for it."""
    return zstd.compress(data, 1)


def known_encodings(names: list[str]) -> list[str]:
    """Any other name, such as "none" or "utf-8", is a server's mistake that browsers pass over."""
    known = [name for name in names if name in _DECODERS]
    if len(known) > MAX_ENCODINGS:
        raise Failure("bad_answer", f"The body is compressed more than {MAX_ENCODINGS} times")
    return known


def decoded(chunks: Chunks, encoding: str, deadline: Deadline) -> Chunks:
    """An empty body is empty in any encoding."""
    if not (start := _at_least(1, b"", chunks)):
        return
    try:
        for chunk in _DECODERS[encoding](chain([start], chunks)):
            deadline.remaining()
            yield chunk
    except (zlib.error, brotli.error, zstd.ZstdError):
        raise Failure("bad_answer", "The compressed body is corrupt") from None


def _from_zlib(chunks: Chunks) -> Chunks:
    data = _at_least(2, b"", chunks)
    while True:
        stream = zlib.decompressobj(_window_bits(data))
        while not stream.eof:
            yield (piece := stream.decompress(data, CHUNK_BYTES))
            data = stream.unconsumed_tail
            if not (data or piece or stream.eof):
                data = _more(chunks)
        data = _at_least(2, stream.unused_data, chunks)
        if not data.startswith(_GZIP_MAGIC):  # no further member; browsers pass over whatever else follows
            return


def _window_bits(start: bytes) -> int:
    """Tell zlib which wrapper the data has: servers send "deflate" both with one and bare."""
    if _GZIP_MAGIC.startswith(start[:2]):
        return 16 + zlib.MAX_WBITS
    wrapped = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS


def _from_brotli(chunks: Chunks) -> Chunks:
    stream, piece = brotli.Decompressor(), b""
    while not stream.is_finished():
        data = _more(chunks) if stream.can_accept_more_data() and not piece else b""
        yield (piece := stream.process(data, output_buffer_limit=CHUNK_BYTES))
    _at_least(1, b"", chunks)  # reading to the end frees the connection


def _from_zstd(chunks: Chunks) -> Chunks:
    data = b""
    while data := _at_least(1, data, chunks):
        frame = zstd.ZstdDecompressor(options=_ZSTD_OPTIONS)
        yield frame.decompress(data, CHUNK_BYTES)
        while not frame.eof:
            yield frame.decompress(_more(chunks) if frame.needs_input else b"", CHUNK_BYTES)
        data = frame.unused_data


def _unreadable(chunks: Chunks) -> Chunks:
    raise Failure("bad_answer", "The Content-Encoding was not asked for")


def _more(chunks: Chunks) -> bytes:
    if data := _at_least(1, b"", chunks):
        return data
    raise Failure("cut_short", "The compressed body ends early")


def _at_least(count: int, data: bytes, chunks: Chunks) -> bytes:
    while len(data) < count and (chunk := next(chunks, None)) is not None:
        data += chunk
    return data


_DECODERS: dict[str, Callable[[Chunks], Chunks]] = {
    **dict.fromkeys(["gzip", "x-gzip", "deflate"], _from_zlib),
    "br": _from_brotli,
    "zstd": _from_zstd,
    **dict.fromkeys(["compress", "x-compress", "dcb", "dcz"], _unreadable),
}
