"""Reading an answer's status line and headers as a browser does."""

import http.client
import io
import re
import socket
from collections.abc import Iterator

from knugi.net.fetch import Deadline, Failure
from knugi.net.headers import TOKEN, tokens
from knugi.net.sockets import TimedReader

MAX_HEAD_BYTES = 256 * 1024  # interim answers included
MAX_HEADERS = 1000

_STATUS_LINE = re.compile(r"HTTP/(1\.[0-9]) +([1-9][0-9][0-9])(?:[ \t].*)?")
_HEADER = re.compile(rf"({TOKEN})[ \t]*:(.*)")
_LENGTH = re.compile(r"[0-9]{1,18}")


class HeadReader(http.client.HTTPResponse):
    """The standard class takes `103 Early Hints` for the page and a head that was cut off for a whole one, loses
    every header after a malformed line, and refuses more than 100 headers. Its reading of bodies is kept.
    """

    def __init__(self, sock: socket.socket, method: str, deadline: Deadline) -> None:
        super().__init__(sock, method=method)
        self.fp.close()
        self.fp = io.BufferedReader(TimedReader(sock, deadline))

    def begin(self) -> None:
        lines = self._lines()
        self.status = 100
        while self.status < 200:
            status_line = _STATUS_LINE.fullmatch(next(filter(None, lines)))
            if not status_line:
                raise Failure("bad_answer", "The answer is not HTTP")
            self.status = int(status_line[2])
            if self.status == 101:
                raise Failure("bad_answer", "The server switched protocols unasked")
            self.version = 10 if status_line[1] == "1.0" else 11
            fields = _fields(lines)
        self.reason = ""
        self.headers = self.msg = http.client.HTTPMessage()
        for name, value in fields:
            self.headers.set_raw(name, value)
        self._find_framing()

    def _lines(self) -> Iterator[str]:
        room = MAX_HEAD_BYTES
        while (line := self.fp.readline(room)).endswith(b"\n"):
            room -= len(line)
            # RFC 9110, 5.5: a CR or NUL inside a value is read as a space.
            yield line.rstrip(b"\r\n").replace(b"\r", b" ").replace(b"\0", b" ").decode("latin-1")
        if len(line) == room:
            raise Failure("bad_answer", f"The headers are longer than {MAX_HEAD_BYTES} bytes")
        if room < MAX_HEAD_BYTES or line.startswith(b"HTTP/"):
            raise Failure("cut_short", "The connection was closed within the headers")
        if line:
            raise Failure("bad_answer", "The answer is not HTTP")
        raise Failure("no_answer", "The connection was closed without an answer")

    def _find_framing(self) -> None:
        """Settle where the body ends, and whether the connection can serve again (RFC 9112, 6.3 and 9.3)."""
        bodiless = self.status in (204, 304)
        self.chunked = "chunked" in self._tokens("Transfer-Encoding") and not bodiless
        self.chunk_left = None
        lengths = {int(value) for value in self._tokens("Content-Length") if _LENGTH.fullmatch(value)}
        if bodiless or self.chunked:
            self.length = 0 if bodiless else None
            del self.headers["Content-Length"]  # urllib3 would heed it, or log it
            if bodiless:
                del self.headers["Transfer-Encoding"]
        elif len(lengths) > 1:
            raise Failure("bad_answer", "The Content-Length headers disagree")
        else:
            self.length = lengths.pop() if lengths else None
        options = self._tokens("Connection")
        persistent = "close" not in options and (self.version == 11 or "keep-alive" in options)
        self.will_close = not persistent or (self.length is None and not self.chunked)

    def _tokens(self, name: str) -> list[str]:
        return tokens(",".join(self.headers.get_all(name, [])))


def _fields(lines: Iterator[str]) -> list[tuple[str, str]]:
    fields: list[tuple[str, str]] = []
    for count, line in enumerate(iter(lines.__next__, ""), 1):
        if count > MAX_HEADERS:
            raise Failure("bad_answer", f"The answer has more than {MAX_HEADERS} headers")
        if header := _HEADER.fullmatch(line):
            fields.append((header[1], header[2].strip(" \t")))
        elif line[0] in " \t" and fields:  # a value folded over several lines
            name, value = fields.pop()
            fields.append((name, " ".join(filter(None, (value, line.strip(" \t"))))))
    return fields
