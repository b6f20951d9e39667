"""A requests adapter that sends one request over a shared pool of guarded keep-alive connections.

There is no Session above it: that would add a shared cookie jar, proxies and netrc from the environment, and time.
"""

import socket
import ssl
import threading
import time
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, cast
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool
from urllib3.connection import HTTPConnection, HTTPSConnection

from knugi.net import sockets, tunnel
from knugi.net.fetch import Deadline, Failure
from knugi.net.guard import Network
from knugi.net.head import HeadReader
from knugi.net.proxy import Proxy, is_own_answer, proxy_failure
from knugi.net.sockets import tls_failure, trusting
from knugi.net.urls import origin_of, target_of

MAX_POOLED_ORIGINS = 128
MAX_IDLE_PER_ORIGIN = 4
# Firewalls forget idle connections without telling either end, and a request sent into one waits out its deadline.
MAX_IDLE_SECONDS = 50


@dataclass
class Exchange:
    """One request and its answer, as the connection that carries them needs and finds them."""

    request: requests.PreparedRequest
    deadline: Deadline
    may_reuse: bool
    may_resend: bool = True
    stale: bool = False
    reused: bool = False
    certificate_expires: datetime | None = None


# requests has no way to hand anything to a connection.
_exchange: ContextVar[Exchange] = ContextVar("exchange")


class _Connection(HTTPConnection):
    certificate_expires: datetime | None = None
    _last_used = 0.0

    def __init__(
        self, *args: Any, allow_networks: Sequence[Network], via: Proxy | None, may_open_tls: bool, **options: Any
    ) -> None:
        super().__init__(*args, **options)
        self._allow_networks = allow_networks
        self._via = via
        self._may_open_tls = may_open_tls

    def _new_conn(self) -> socket.socket:
        exchange = _exchange.get()
        exchange.reused = False
        where = self._dns_host, self.port, self._allow_networks, exchange.deadline
        secure = isinstance(self, HTTPSConnection)
        self.sock = tunnel.connect(self._via, *where, secure=secure) if self._via else sockets.connect(*where)
        self.sock.settimeout(exchange.deadline.remaining())  # which bounds a TLS handshake as a whole
        return self.sock

    @property
    def is_connected(self) -> bool:
        """The pool asks this of an idle connection, and opens it anew if the answer is no."""
        exchange = _exchange.get()
        recent = time.monotonic() - self._last_used < MAX_IDLE_SECONDS
        exchange.reused = exchange.may_reuse and recent and super().is_connected
        return exchange.reused

    def request(self, method: str, url: str, *args: Any, **options: Any) -> None:
        exchange = _exchange.get()
        exchange.certificate_expires = self.certificate_expires
        self.timeout = exchange.deadline.remaining()
        self._last_used = time.monotonic()
        super().request(method, self._target(str(exchange.request.url)), *args, **options)

    def _target(self, url: str) -> str:
        return target_of(url)

    def response_class(self, sock: socket.socket, method: str) -> HeadReader:  # type: ignore[override]
        return HeadReader(sock, method, _exchange.get().deadline)


class _PlainConnection(_Connection):
    def getresponse(self) -> Any:
        try:
            return super().getresponse()
        except Failure as failure:
            exchange = _exchange.get()
            if self._via and self._may_open_tls and failure.cause == "no_answer" and not exchange.reused:
                tunnel.check_plain_tunnels(self._via, exchange.deadline)
            raise


class _SecureConnection(_Connection, HTTPSConnection):
    def connect(self) -> None:
        try:
            super().connect()
        except OSError as error:
            raise tls_failure(error) from None
        certificate = cast(Any, self.sock).getpeercert()
        self.certificate_expires = datetime.fromtimestamp(ssl.cert_time_to_seconds(certificate["notAfter"]), UTC)

    def response_class(self, sock: socket.socket, method: str) -> HeadReader:  # type: ignore[override]
        """A proxy that opens TLS grants every tunnel, and sends its refusal inside it."""
        return (_ProxiedHead if self._may_open_tls else HeadReader)(sock, method, _exchange.get().deadline)


class _ForwardedConnection(_Connection):
    """Hands each plain HTTP request to the proxy, on a new connection: some proxies close theirs without notice."""

    @property
    def is_connected(self) -> bool:
        return False

    def request(self, method: str, url: str, *args: Any, **options: Any) -> None:
        # A copy from the proxy's cache would hide a break.
        added = {"Cache-Control": "no-cache", "Connection": "close", **cast(Proxy, self._via).headers}
        super().request(method, url, *args, **options | {"headers": {**options["headers"], **added}})

    def getresponse(self) -> Any:
        try:
            return super().getresponse()
        except Failure as failure:
            if failure.cause == "no_answer":  # it may be the proxy that hung up, and not the site
                tunnel.check(cast(Proxy, self._via), _exchange.get().deadline)
            raise

    def _target(self, url: str) -> str:
        return url

    def response_class(self, sock: socket.socket, method: str) -> HeadReader:  # type: ignore[override]
        return _ProxiedHead(sock, method, _exchange.get().deadline)


class _ProxiedHead(HeadReader):
    def begin(self) -> None:
        super().begin()
        if is_own_answer(self.status, self.headers):
            raise proxy_failure(self.status)


class _ForwardedPool(HTTPConnectionPool):
    ConnectionCls = _ForwardedConnection


class _Pool(HTTPConnectionPool):
    ConnectionCls = _PlainConnection


class _SecurePool(HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


class Transport(HTTPAdapter):
    def __init__(self, allow_networks: Sequence[Network], ca_bundle: str | None, proxy: Proxy | None) -> None:
        super().__init__()
        self._proxy = proxy
        self._allow_networks = tuple(allow_networks)
        self._tls = trusting(ca_bundle) if ca_bundle else None
        # A proxy can open TLS only with an authority that the operator has named.
        self._has_own_authorities = bool(ca_bundle)
        self._tls_lock = threading.Lock()
        # urllib3 closes a pool's connections as soon as nothing refers to it.
        self._pool_of = lru_cache(MAX_POOLED_ORIGINS)(self._new_pool)

    def perform(self, exchange: Exchange) -> requests.Response:
        """Send the request and read the head of its answer, or raise a `Failure`."""
        try:
            return self._send_once(exchange)
        except Failure as failure:
            # The server may have closed the idle connection just then, or left stray bytes in it.
            exchange.stale = exchange.reused and failure.cause != "timeout"
            if not (exchange.stale and exchange.may_resend):
                raise
        exchange.may_reuse = exchange.stale = False
        return self._send_once(exchange)

    def _send_once(self, exchange: Exchange) -> requests.Response:
        token = _exchange.set(exchange)
        try:
            return self.send(exchange.request, stream=True, timeout=exchange.deadline.remaining())
        except requests.RequestException:
            exchange.deadline.remaining()
            raise Failure("no_answer", "The connection was closed while the request was being sent") from None
        finally:
            _exchange.reset(token)

    def _new_pool(self, origin: str) -> HTTPConnectionPool:
        parts = urlsplit(origin)
        host = str(parts.hostname)
        via = self._proxy if self._proxy and self._proxy.carries(host) else None
        options: dict[str, Any] = {"maxsize": MAX_IDLE_PER_ORIGIN, "allow_networks": self._allow_networks, "via": via}
        options["may_open_tls"] = bool(via) and self._has_own_authorities
        if parts.scheme == "http":
            return (_ForwardedPool if via and via.forwards(host) else _Pool)(host, parts.port or 80, **options)
        with self._tls_lock:  # loading the bundle is slow, and many passes have nothing to fetch
            self._tls = self._tls or trusting(requests.utils.DEFAULT_CA_BUNDLE_PATH)
        return _SecurePool(host, parts.port or 443, ssl_context=self._tls, **options)

    def get_connection_with_tls_context(self, request: Any, *args: Any, **options: Any) -> HTTPConnectionPool:
        return self._pool_of(origin_of(request.url))

    def cert_verify(self, *args: Any, **options: Any) -> None:
        """The shared TLS context verifies. The stock method would load the bundle again for every connection."""

    def request_url(self, *args: Any, **options: Any) -> str:
        """urllib3 would respell the real target, so `_Connection.request` puts it in."""
        return "/"

    def build_response(self, req: requests.PreparedRequest, resp: Any) -> requests.Response:
        """The stock method parses cookies, which only a redirect needs."""
        response = requests.Response()
        response.request, response.raw, response.status_code = req, resp, resp.status
        return response

    def close(self) -> None:
        self._pool_of.cache_clear()
