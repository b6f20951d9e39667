"""robots.txt, read afresh by each task and again every hour of a long one."""

import threading
from collections.abc import Hashable

from cachetools import TTLCache

from knugi.net.client import Client
from knugi.net.fetch import Fetch
from knugi.net.identity import Identity
from knugi.net.robots import Robots, read_robots
from knugi.net.urls import origin_of

_known: TTLCache[tuple[Hashable, str], Robots] = TTLCache(maxsize=10_000, ttl=3600)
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

    def get(self, url: str) -> Fetch:
        """Fetch a URL, following only the redirects that their target's robots.txt allows."""
        unanswered: list[Fetch] = []

        def allow(target: str) -> bool:
            robots = self.known(origin_of(target))
            if not robots:
                robots, probe = self.read(origin_of(target))
                if not robots:
                    unanswered.append(probe)
            return bool(robots and robots.allows(target))

        fetch = self._client.get(url, self._identity, allow=allow)
        for probe in unanswered:  # the target is not barred but out of reach
            fetch.outcome = probe.outcome if probe.cause else "error"
            fetch.cause = probe.cause or "no_answer"
            fetch.detail = probe.detail or f"{probe.url}: HTTP {probe.final_status}"
        return fetch
