"""Web sites on loopback that answer as a test tells them to, and remember what they were asked."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler


@dataclass
class Answer:
    """`headers` is a dict, or a list of pairs where a name repeats. Content-Length is added."""

    body: bytes = b""
    status: int = 200
    headers: dict | list = field(default_factory=lambda: {"Content-Type": "text/html; charset=utf-8"})


@dataclass
class Hit:
    time: float
    method: str
    path: str
    headers: Message
    body: bytes


def html(title="Sample", head="", body=""):
    """A page that holds nothing but what is given."""
    return Answer(f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body></html>".encode())


def text(body, status=200):
    return Answer(body.encode(), status, {"Content-Type": "text/plain; charset=utf-8"})


def redirect(to, status=302):
    return Answer(status=status, headers={"Location": to})


class Site:
    """A keep-alive server on 127.0.0.<number>; each number is another host. `tls` is a server's SSLContext.

    `routes` maps a path, with its query, to an Answer or to a function of the request handler. A function that
    returns None has written its own bytes to `handler.wfile`, and the connection is closed. Other paths are 404.
    """

    def __init__(self, number=1, tls=None):
        self.routes = {}
        self.log = []
        self.connections = 0
        self._tls = tls
        self._open = set()
        self._closed = False
        self._listener = socket.create_server((f"127.0.0.{number}", 0), backlog=128)
        self._address = self._listener.getsockname()
        self.origin = "{}://{}:{}".format("https" if tls else "http", *self._address)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def url(self, path):
        return self.origin + path

    def fill(self, count, prefix="/p/"):
        """Add `count` pages, each titled with its path, and return their URLs."""
        paths = [f"{prefix}{number}" for number in range(count)]
        self.routes.update((path, html(path)) for path in paths)
        return [self.url(path) for path in paths]

    def hits(self):
        return [hit for hit in self.log if hit.path != "/robots.txt"]

    @property
    def open_connections(self):
        return len(self._open)

    def drop_connections(self):
        for connection in list(self._open):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def close(self):
        if self._closed:
            return
        self._closed = True
        with socket.socket() as visitor:  # closing the listener would not wake accept()
            visitor.connect_ex(self._address)
            self._acceptor.join()
        self._listener.close()
        self.drop_connections()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _accept(self):
        while True:
            connection, peer = self._listener.accept()
            if self._closed:
                connection.close()
                return
            self.connections += 1
            with suppress(OSError):
                if self._tls:
                    connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
                self._open.add(connection)
                threading.Thread(target=self._serve, args=(connection, peer), daemon=True).start()

    def _serve(self, connection, peer):
        with connection, suppress(OSError):
            _Handler(connection, peer, self)
        self._open.discard(connection)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        site = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.path = self.requestline.split()[1]  # the base class merges leading slashes
        site.log.append(Hit(time.monotonic(), self.command, self.path, self.headers, self.body))
        route = site.routes.get(self.path, text("Not found", 404))
        answer = route(self) if callable(route) else route
        if answer is None:
            self.close_connection = True
            return
        self.send_response_only(answer.status)
        for name, value in answer.headers.items() if isinstance(answer.headers, dict) else answer.headers:
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(answer.body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer.body)

    do_GET = do_HEAD = do_POST = do_PUT = do_OPTIONS = respond

    def log_message(self, *args):
        pass
