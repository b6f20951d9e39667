"""Reading an answer's body within a size limit, however well it is compressed."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from tempfile import SpooledTemporaryFile

from urllib3 import HTTPResponse
from urllib3.exceptions import HTTPError, InvalidChunkLength

from knugi.net.compression import CHUNK_BYTES, decoded, known_encodings
from knugi.net.fetch import Deadline, Failure
from knugi.net.headers import tokens

LARGE_BODY = 1024 * 1024
# How long to wait for the rest of a body that nobody needs, so that its connection can serve again.
SKIP_SECONDS = 0.05


def read_body(
    response: HTTPResponse,
    deadline: Deadline,
    max_bytes: int,
    truncate: bool,
    wait_for_room: Callable[[], object] | None = None,
) -> bytes:
    """The decoded body. Past `max_bytes` it is cut there if `truncate`, and otherwise a `Failure`.

    With `wait_for_room`, a large body goes to a temporary file, and is loaded only when that function returns.
    """
    encodings = known_encodings(tokens(response.headers.get("Content-Encoding", "")))
    if not encodings and not truncate and (response.length_remaining or 0) > max_bytes:
        raise _too_large(max_bytes)
    chunks = _received(response)
    for encoding in reversed(encodings):
        chunks = decoded(chunks, encoding, deadline)
    # Most bodies are small, and a file in memory would copy them twice.
    start: deque[bytes] = deque()
    size = 0
    for chunk in chunks:
        start.append(chunk)
        if (size := size + len(chunk)) > min(max_bytes, LARGE_BODY):
            break
    else:
        return b"".join(start)
    with SpooledTemporaryFile(LARGE_BODY if wait_for_room else 0) as body:
        for chunk in chain((start.popleft() for _ in range(len(start))), chunks):
            body.write(chunk)
            if body.tell() > max_bytes:
                if not truncate:
                    raise _too_large(max_bytes)
                break
        size = min(body.tell(), max_bytes)
        if wait_for_room and size > LARGE_BODY:
            with deadline.paused():
                wait_for_room()
        body.seek(0)
        return body.read(size)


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
