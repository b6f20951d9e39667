"""Reading an answer's body within a size limit, however well it is compressed."""

import io
import zlib
from collections.abc import Iterator
from contextlib import suppress

from urllib3 import HTTPResponse
from urllib3.exceptions import HTTPError, InvalidChunkLength

from knugi.net.deadline import Deadline
from knugi.net.fetch import Failure
from knugi.net.headers import tokens

ACCEPT_ENCODING = "gzip, deflate"
MAX_ENCODINGS = 3
CHUNK_BYTES = 256 * 1024
# How long to wait for the rest of a body that nobody needs, so that its connection can serve again.
SKIP_SECONDS = 0.05

_DECODED = frozenset({"gzip", "x-gzip", "deflate"})
# Any other name, such as "none" or "utf-8", is a server's mistake that browsers pass over.
_UNDECODED = frozenset({"br", "zstd", "compress", "x-compress", "dcb", "dcz"})
_GZIP_MAGIC = b"\x1f\x8b"


def read_body(response: HTTPResponse, deadline: Deadline, max_bytes: int, truncate: bool) -> bytes:
    """The decoded body. Past `max_bytes` it is cut there if `truncate`, and otherwise a `Failure`."""
    encodings = tokens(response.headers.get("Content-Encoding", ""))
    if (unknown := _UNDECODED.intersection(encodings)) and response.length_remaining != 0:
        raise Failure("bad_answer", f"Content-Encoding {min(unknown)} was not asked for")
    layers = sum(encoding in _DECODED for encoding in encodings)
    if layers > MAX_ENCODINGS:
        raise Failure("bad_answer", f"The body is compressed more than {MAX_ENCODINGS} times")

    if not layers and not truncate and (response.length_remaining or 0) > max_bytes:
        raise _too_large(max_bytes)
    chunks = _received(response)
    for _ in range(layers):
        chunks = _inflated(chunks, deadline)
    body = io.BytesIO()
    for chunk in chunks:
        body.write(chunk)
        if body.tell() > max_bytes:
            if not truncate:
                raise _too_large(max_bytes)
            body.truncate(max_bytes)
            break
    return body.getvalue()


def skip_body(response: HTTPResponse) -> None:
    """Take a redirect's body if it has all but arrived, which frees the connection. Never wait for it."""
    connection = response.connection
    if connection and connection.sock and response.length_remaining is not None:
        connection.sock.settimeout(SKIP_SECONDS)
        with suppress(Failure, HTTPError):
            response.read1(CHUNK_BYTES, decode_content=False)


def _too_large(max_bytes: int) -> Failure:
    return Failure("too_large", f"The body is larger than {max_bytes} bytes")


def _received(response: HTTPResponse) -> Iterator[bytes]:
    try:
        yield from response.stream(CHUNK_BYTES, decode_content=False)
    except HTTPError as error:
        if any(isinstance(reason, InvalidChunkLength) for reason in (error, *error.args)):
            raise Failure("bad_answer", "The chunked encoding is malformed") from None
        raise Failure("cut_short", "The connection was closed within the body") from None


def _inflated(chunks: Iterator[bytes], deadline: Deadline) -> Iterator[bytes]:
    """urllib3 can inflate too, but takes a stream that was cut off for a whole one."""
    data = _at_least(2, b"", chunks)
    if not data:
        return
    while True:
        stream = zlib.decompressobj(_window_bits(data))
        while not stream.eof:
            deadline.remaining()
            try:
                inflated = stream.decompress(data, CHUNK_BYTES)
            except zlib.error:
                raise Failure("bad_answer", "The compressed body is corrupt") from None
            yield inflated
            data = stream.unconsumed_tail
            if not (data or inflated or stream.eof) and not (data := _at_least(1, b"", chunks)):
                raise Failure("cut_short", "The compressed body ends early")
        data = _at_least(2, stream.unused_data, chunks)
        if not data.startswith(_GZIP_MAGIC):  # no further member; browsers pass over whatever else follows
            return


def _at_least(count: int, data: bytes, chunks: Iterator[bytes]) -> bytes:
    while len(data) < count and (chunk := next(chunks, None)) is not None:
        data += chunk
    return data


def _window_bits(start: bytes) -> int:
    """Tell zlib which wrapper the data has: servers send "deflate" both with one and bare."""
    if _GZIP_MAGIC.startswith(start[:2]):
        return 16 + zlib.MAX_WBITS
    wrapped = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS
