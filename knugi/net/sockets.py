"""Opening and reading sockets: only to addresses that the guard allows, and never past the deadline."""

import io
import socket
import ssl
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from knugi.messages import Refusal
from knugi.net.fetch import Deadline, Failure
from knugi.net.guard import Network, is_allowed

# How long one of a name's addresses may stay silent before the next is tried, as with a dead IPv6 route.
NEXT_ADDRESS_SECONDS = 4.0
# Changing a socket's timeout is a system call, so it may lag this far behind the deadline.
DEADLINE_SLACK_SECONDS = 0.05

# As `getaddrinfo` gives them.
Addresses = Sequence[tuple[Any, ...]]


def connect(host: str, port: int, allow_networks: Sequence[Network], deadline: Deadline) -> socket.socket:
    """Connect to the very address that was checked, so that a second DNS answer cannot slip past the guard."""
    allowed = guarded(resolve(host, port, deadline), allow_networks)
    errors: list[OSError] = []
    for number, (family, address) in enumerate(allowed, 1):
        left = deadline.remaining()
        try:
            return _open(family, address, left if number == len(allowed) else min(left / 2, NEXT_ADDRESS_SECONDS))
        except OSError as error:
            errors.append(error)
    # A refusal or a silence says more about the site than "unreachable" does about this machine's lack of IPv6.
    telling = next((error for error in errors if isinstance(error, ConnectionError | TimeoutError)), errors[0])
    if isinstance(telling, TimeoutError):
        raise Failure("timeout", "The connection was not accepted in time")
    raise Failure("refused", telling.strerror or "Connection failed")


def guarded(found: Addresses, allow_networks: Sequence[Network]) -> list[tuple[int, Any]]:
    """The family and socket address of each that is allowed. Raises a `Failure` when none is."""
    allowed = [(family, address) for family, *_, address in found if is_allowed(ip_address(address[0]), allow_networks)]
    if not allowed:
        raise Failure("address_blocked", f"{min(address[0] for *_, address in found)} is not a public address")
    return allowed


def _open(family: int, address: Any, timeout: float) -> socket.socket:
    sock = socket.socket(family, socket.SOCK_STREAM)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(timeout)
        sock.connect(address)
    except BaseException:
        sock.close()
        raise
    return sock


def resolve(host: str, port: int, deadline: Deadline) -> Addresses:
    with suppress(socket.gaierror):
        return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)

    answer: Future[Addresses] = Future()

    def look_up() -> None:
        try:
            answer.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except OSError as error:
            answer.set_exception(error)

    # A lookup cannot be interrupted, only left behind. An executor's thread would hold up the process's exit.
    threading.Thread(target=look_up, name="knugi-dns", daemon=True).start()
    try:
        return answer.result(deadline.remaining())
    except OSError as error:
        raise Failure("dns", error.strerror or "The name lookup timed out") from None


class TimedReader(io.RawIOBase):
    """A socket's incoming bytes, with each wait cut to what is left of the deadline."""

    def __init__(self, sock: socket.socket, deadline: Deadline) -> None:
        self._sock = sock
        self._file = sock.makefile("rb", buffering=0)  # keeps the socket open after its connection lets go of it
        self._deadline = deadline
        self._received = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = self._deadline.remaining()
        if (self._sock.gettimeout() or 0) > left + DEADLINE_SLACK_SECONDS:
            self._sock.settimeout(left)
        try:
            count = self._file.readinto(buffer)
        except TimeoutError:
            raise self._deadline.missed() from None
        except ssl.SSLError as error:
            raise tls_failure(error) from None
        except OSError as error:
            raise Failure("cut_short" if self._received else "no_answer", error.strerror or "Connection lost") from None
        self._received = True
        return count

    def close(self) -> None:
        self._file.close()
        super().close()


def trusting(ca_bundle: str | None) -> ssl.SSLContext:
    """A context that verifies servers against this bundle, or else against the system's."""
    try:
        context = ssl.create_default_context(cafile=ca_bundle)
    except OSError:
        raise Refusal("No certificates could be read from %(path)s.", path=str(ca_bundle)) from None
    # From Python 3.13 this flag refuses certificates that browsers take, such as a CA's from `openssl req -x509`.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def tls_failure(error: OSError) -> Failure:
    if isinstance(error, ssl.SSLCertVerificationError):
        return Failure("certificate", error.verify_message)
    if isinstance(error, TimeoutError):
        return Failure("timeout", "The TLS handshake was not finished in time")
    if isinstance(error, ssl.SSLError) and not isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError):
        return Failure("tls", error.reason or "TLS error")
    return Failure("no_answer", "The connection was closed during the TLS handshake")
