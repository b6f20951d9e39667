"""A company's HTTP proxy: which hosts go through it, and how its own answers are told from a site's."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from email.message import Message
from ipaddress import ip_address

from knugi.net.fetch import Failure
from knugi.net.guard import Address, Network


@dataclass(frozen=True)
class Proxy:
    """`login` is USER:PASSWORD. With `guards`, the proxy is trusted to refuse names that lead to private addresses."""

    host: str
    port: int
    login: bytes = field(default=b"", repr=False)
    exceptions: Sequence[str | Network] = ()
    guards: bool = False

    def carries(self, host: str) -> bool:
        """An exception is a domain with its subdomains, or a network, which covers hosts written as addresses."""
        if address := as_address(host):
            return not any(address in each for each in self.exceptions if not isinstance(each, str))
        name = "." + host.rstrip(".")
        return not any(name.endswith(f".{each}") for each in self.exceptions if isinstance(each, str))

    def forwards(self, host: str) -> bool:
        """Whether a plain HTTP request is handed over whole. The proxy then looks the name up, past Knugi's guard."""
        return self.guards or as_address(host) is not None

    @property
    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": f"Basic {b64encode(self.login).decode()}"} if self.login else {}


def as_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def is_own_answer(status: int, headers: Message) -> bool:
    """Whether the answer to a request that the proxy can read is the proxy's error page."""
    is_signed = "X-Squid-Error" in headers or headers.get("Server", "").startswith("tinyproxy/")
    return status == 407 or (status >= 400 and is_signed)


def proxy_failure(status: int) -> Failure:
    if status in (401, 407):  # tinyproxy answers a wrong password with 401
        return Failure("proxy", f"It asks for a valid login, HTTP {status}")
    return Failure("proxy_gateway" if status >= 500 else "proxy_denied", f"HTTP {status}")
