"""Opening a connection through the proxy, with the address guard still in force."""

import socket
from collections.abc import Sequence
from contextlib import ExitStack, closing
from ipaddress import ip_network

from knugi.net import sockets
from knugi.net.fetch import Deadline, Failure
from knugi.net.guard import Network
from knugi.net.head import HeadReader
from knugi.net.proxy import Proxy, proxy_failure

# Where only the proxy can look up outside names, this machine's resolver may never answer.
LOOKUP_SECONDS = 4.0
# The rest of an attempt's time is kept for finding out whether it is the proxy or the site that is silent.
TUNNEL_SHARE = 0.8

# The operator chose the proxy's address, and it is usually a private one.
_ANYWHERE = (ip_network("0.0.0.0/0"), ip_network("::/0"))
_INSIDE_DOMAINS = (".localhost", ".localdomain", ".local", ".internal", ".home.arpa")
# No site can have this name (RFC 6761).
_NO_SITE = "knugi.invalid"
_PLAIN_NAMES = "Plain HTTP by name needs KNUGI_PROXY_GUARDS here"


def connect(
    proxy: Proxy, host: str, port: int, allow_networks: Sequence[Network], deadline: Deadline, *, secure: bool
) -> socket.socket:
    """A socket that leads to the host or, when the request is to be forwarded, to the proxy.

    A proxy's rules go by name, so HTTPS is asked for by name: wherever that leads, nothing is sent to a server
    without the name's certificate. Plain HTTP has no such check, so its tunnel goes to the address that was checked.
    """
    found = _look_up(host, port, deadline)
    allowed = sockets.guarded(found, allow_networks) if found else []
    if not secure and proxy.forwards(host):
        return _reach(proxy, deadline)
    if secure and len(allowed) == len(found):
        return _tunnel(proxy, host, port, deadline)
    if not allowed:
        raise Failure("proxy_denied", f"The name was not found in this machine's DNS. {_PLAIN_NAMES}")
    _, address = min(allowed, key=lambda each: each[0] != socket.AF_INET)  # the proxy may lack IPv6
    try:
        return _tunnel(proxy, address[0], port, deadline)
    except Failure as failure:
        if failure.cause == "proxy_denied" and not secure:
            raise Failure(failure.cause, f"{failure.detail}. {_PLAIN_NAMES}") from None
        raise


def check_login(proxy: Proxy, deadline: Deadline) -> None:
    """Raises a `Failure` unless the proxy answers and does not refuse the login. No site is asked."""
    _opens_any_tunnel(proxy, deadline)


def check_plain_tunnels(proxy: Proxy, deadline: Deadline) -> None:
    """Raises a `Failure` if the proxy ends every tunnel itself to open its TLS, and so hangs up on plain HTTP."""
    if _opens_any_tunnel(proxy, deadline):
        raise Failure("proxy_denied", f"Its tunnels carry only TLS. {_PLAIN_NAMES}")


def _opens_any_tunnel(proxy: Proxy, deadline: Deadline) -> bool:
    try:
        _tunnel(proxy, _NO_SITE, 443, deadline).close()
    except Failure as failure:
        if failure.cause == "proxy":
            raise
        return False
    return True


def check(proxy: Proxy, deadline: Deadline) -> None:
    """Raises a `Failure` unless the proxy answers. Squid answers this request before it looks at the login."""
    with _reach(proxy, deadline) as sock:
        try:
            status = _ask(proxy, sock, "OPTIONS *", _authority(proxy.host, proxy.port), deadline)
        except Failure:
            raise Failure("proxy", "It gives no HTTP answer") from None
    if (failure := proxy_failure(status)).cause == "proxy":
        raise failure


def _look_up(host: str, port: int, deadline: Deadline) -> sockets.Addresses:
    """Empty for an outside name that this machine cannot resolve."""
    try:
        return sockets.resolve(host, port, Deadline(min(deadline.remaining() / 2, LOOKUP_SECONDS)))
    except Failure:
        name = host.rstrip(".")
        if "." not in name or name.endswith(_INSIDE_DOMAINS):
            raise
        return []


def _reach(proxy: Proxy, deadline: Deadline) -> socket.socket:
    try:
        return sockets.connect(proxy.host, proxy.port, _ANYWHERE, deadline)
    except Failure as failure:
        raise Failure("proxy", failure.detail) from None


def _tunnel(proxy: Proxy, host: str, port: int, deadline: Deadline) -> socket.socket:
    authority = _authority(host, port)
    with ExitStack() as on_failure:
        sock = on_failure.enter_context(_reach(proxy, deadline))
        try:
            status = _ask(proxy, sock, f"CONNECT {authority}", authority, Deadline(deadline.remaining() * TUNNEL_SHARE))
        except Failure:
            check(proxy, deadline)
            raise Failure("proxy_gateway", "No tunnel was opened") from None
        if status >= 300:
            raise proxy_failure(status)
        on_failure.pop_all()
    return sock


def _ask(proxy: Proxy, sock: socket.socket, request: str, host: str, deadline: Deadline) -> int:
    lines = [f"{request} HTTP/1.1", f"Host: {host}", *map(": ".join, proxy.headers.items()), "", ""]
    try:
        sock.sendall("\r\n".join(lines).encode())
    except OSError:
        raise Failure("no_answer", "The connection was closed") from None
    with closing(HeadReader(sock, request.split()[0], deadline)) as answer:
        answer.begin()
        return answer.status


def _authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
