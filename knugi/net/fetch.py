"""One attempt at a URL: its time limit, and what came of it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

TRANSIENT_CAUSES = frozenset({"dns", "refused", "timeout", "no_answer", "cut_short", "proxy", "proxy_gateway"})
# These say nothing about the site.
PROXY_FAULTS = ("proxy", "proxy_denied")
TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


@dataclass
class Fetch:
    """`status` is that of the first answer. `final_status`, the headers and the body belong to `final_url`.

    `outcome` is fetched, robots_blocked, address_blocked, timeout, too_large or error. `cause` says why an attempt
    failed: dns, refused, tls, certificate, timeout, no_answer, cut_short, redirect_loop, bad_redirect, bad_answer,
    too_large, address_blocked, proxy (it cannot be used), proxy_denied (it bars this host) or proxy_gateway (it could
    not reach the host).
    """

    url: str
    outcome: str = "fetched"
    status: int | None = None
    final_url: str = ""
    final_status: int | None = None
    redirects: list[tuple[int, str]] = field(default_factory=list)
    # The Set-Cookie headers of each redirect.
    redirect_cookies: list[list[str]] = field(default_factory=list, repr=False)
    headers: list[tuple[str, str]] = field(default_factory=list, repr=False)
    body: bytes = field(default=b"", repr=False)
    size: int = 0
    content_type: str = ""
    elapsed: float = 0.0
    cause: str = ""
    detail: str = ""
    # The name of the firewall whose challenge or block page came in place of the site's own answer.
    challenge: str = ""
    # The redirects came back to an address, which was asked again with a cookie that they had set.
    needs_cookie: bool = False
    # It failed on a kept connection, which may have been the fault, and was not sent again.
    stale: bool = False
    # It failed while its whole host was down or under maintenance.
    in_outage: bool = False
    # What the error page says that came in place of a robots.txt.
    shown: str = ""
    retry_after: float | None = None
    certificate_expires: datetime | None = None

    def __post_init__(self) -> None:
        self.final_url = self.final_url or self.url

    @property
    def ok(self) -> bool:
        return self.outcome == "fetched" and not self.challenge and 200 <= (self.final_status or 0) < 300

    @property
    def transient(self) -> bool:
        """Whether another attempt may well end differently."""
        return not self.challenge and (self.cause in TRANSIENT_CAUSES or self.final_status in TRANSIENT_STATUSES)

    @property
    def is_inconclusive(self) -> bool:
        """A firewall, a rate limit, an outage or the proxy kept Knugi out, which says nothing about the address."""
        return bool(self.challenge) or self.final_status == 429 or self.in_outage or self.cause in PROXY_FAULTS

    @property
    def may_be_outage(self) -> bool:
        """Asking for robots.txt again tells whether it is the address that fails, or its whole host."""
        return (self.final_status or 0) >= 500 or (bool(self.cause) and self.final_status is None)


class Failure(Exception):
    """Ends an attempt. It is no OSError, so it passes through requests and urllib3 as it is.

    `detail` never quotes the server, which could echo a secret or make the same fault read differently each time.
    """

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause
        self.detail = detail

    @property
    def outcome(self) -> str:
        return self.cause if self.cause in ("timeout", "too_large", "address_blocked") else "error"


class Deadline:
    """One time limit for a whole attempt. A socket's own timeout restarts with every byte, so it cannot be that."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._start = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def remaining(self) -> float:
        """The seconds that are left. Raises a `Failure` when none are."""
        left = self._seconds - self.elapsed
        if left <= 0:
            raise self.missed()
        return left

    def missed(self) -> Failure:
        return Failure("timeout", f"No complete answer within {self._seconds:g} s")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time spent inside does not count."""
        elapsed = self.elapsed
        yield
        self._start = time.monotonic() - elapsed
