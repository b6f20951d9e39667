"""robots.txt, read afresh by each task and again every hour of a long one."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from cachetools import TTLCache

from knugi.hosts.leases import back_off
from knugi.net.client import Client
from knugi.net.fetch import Fetch
from knugi.net.identity import Identity
from knugi.net.robots import Robots, read_robots
from knugi.net.urls import origin_of


class _Trouble(NamedTuple):
    fetch: Fetch
    failures: int
    until: float


_known: TTLCache[tuple[Hashable, str], Robots] = TTLCache(maxsize=10_000, ttl=3600)
_troubled: TTLCache[tuple[Hashable, str], _Trouble] = TTLCache(maxsize=10_000, ttl=3600)
_lock = threading.Lock()


class RobotsReader:
    """Readers with the same `task` share what they have read."""

    def __init__(self, task: Hashable, client: Client, identity: Identity) -> None:
        self._task = task
        self._client = client
        self._identity = identity

    def known(self, origin: str) -> Robots | None:
        with _lock:
            return _known.get((self._task, origin))

    def read(self, origin: str) -> tuple[Robots | None, Fetch]:
        robots, fetch = read_robots(self._client, origin, self._identity)
        with _lock:
            _known.pop((self._task, origin), None)
            if robots:
                _known[self._task, origin] = robots
        return robots, fetch

    def get(self, url: str, within: Callable[[str], bool] | None = None, **how: Any) -> Fetch:
        """Fetch a URL, following only the redirects that stay `within` and that their target's robots.txt allows."""
        unanswered: list[Fetch] = []

        def allow(target: str) -> bool:
            if within and not within(target):
                return False
            robots = self.of_target(origin_of(target))
            if isinstance(robots, Fetch):
                unanswered.append(robots)
            return isinstance(robots, Robots) and robots.allows(target)

        fetch = self._client.get(url, self._identity, allow=allow, **how)
        for probe in unanswered:  # the target is not barred but out of reach
            fetch.outcome = probe.outcome if probe.cause else "error"
            fetch.cause = probe.cause or "no_answer"
            fetch.detail = probe.detail or f"{probe.url}: HTTP {probe.final_status}"
        if fetch.retry_after and origin_of(fetch.final_url) != origin_of(url):
            self._leave_alone(origin_of(fetch.final_url), fetch)
        return fetch

    def of_target(self, origin: str) -> Robots | Fetch:
        """The rules of an origin that a page leads to, or the fetch that shows it to be out of reach."""
        with _lock:
            trouble = _troubled.get((self._task, origin))
        if trouble and time.monotonic() < trouble.until:
            return trouble.fetch
        if robots := self.known(origin):
            return robots
        robots, probe = self.read(origin)
        if not robots:
            self._leave_alone(origin, probe)
        return robots or probe

    def _leave_alone(self, origin: str, fetch: Fetch) -> None:
        """A target's host is not leased, so its back-off is kept here."""
        with _lock:
            failures = earlier.failures if (earlier := _troubled.get((self._task, origin))) else 0
            until = time.monotonic() + (fetch.retry_after or back_off(failures))
            _troubled[self._task, origin] = _Trouble(fetch, failures + 1, until)
