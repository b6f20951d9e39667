"""Single fetches outside a crawl, such as of a sitemap: under the host's lease, at the product's interval."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from knugi.audit.codes import cause_words
from knugi.hosts.client import make_client
from knugi.hosts.leases import host_ids, is_paused_long, next_start, note_answer, release
from knugi.hosts.robots import RobotsReader
from knugi.messages import Message, Refusal
from knugi.models import Host, Product, Schedule
from knugi.net.client import MAX_BODY
from knugi.net.fetch import Fetch
from knugi.net.identity import Identity
from knugi.net.robots import Robots
from knugi.net.urls import host_of, origin_of, readable
from knugi.tasks.heartbeat import Heartbeat

_POLL_SECONDS = 0.2


class PoliteFetcher:
    """Use it as a context manager. A task passes `Work.sleep`, so that cancelling it ends a wait."""

    def __init__(
        self, heartbeat: Heartbeat, product: Product | None, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._heartbeat = heartbeat
        self._clock = heartbeat.clock
        self._sleep = sleep
        self._interval = (product.schedule if product else Schedule()).interval_seconds
        self._identity = product.identity() if product else Identity()
        self._ignore_robots = bool(product and product.ignore_robots)
        self._client = make_client()
        self._robots = RobotsReader(object(), self._client, self._identity)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def get(self, url: str, max_bytes: int = MAX_BODY) -> Fetch:
        """A file that is meant for crawlers, so robots.txt is not asked."""
        with self._lease(url) as host:
            fetch = self._client.get(url, self._identity, max_bytes=max_bytes)
            note_answer(host, fetch, self._clock.now())
        return fetch

    def get_page(self, url: str) -> Fetch:
        """A page, if robots.txt allows it."""
        if self._ignore_robots:
            return self.get(url)
        if not self.robots_of(origin_of(url)).allows(url):
            return Fetch(url, "robots_blocked")
        with self._lease(url) as host:
            fetch = self._robots.get(url)
            note_answer(host, fetch, self._clock.now())
        return fetch

    def robots_of(self, origin: str) -> Robots:
        """Read once. Refuses when the host is down."""
        if robots := self._robots.known(origin):
            return robots
        with self._lease(f"{origin}/") as host:
            robots, fetch = self._robots.read(origin)
            note_answer(host, fetch, self._clock.now())
            if not robots:
                raise unfetched(fetch)
            host.crawl_delay = robots.crawl_delay
        return robots

    @contextmanager
    def _lease(self, url: str) -> Iterator[Host]:
        while isinstance(host := self._try_to_lease(host_of(url)), float):
            self._sleep(host)
        try:
            yield host
        finally:
            with self._heartbeat.fenced():
                release([host])

    def _try_to_lease(self, name: str) -> Host | float:
        """The leased host, or the seconds to wait before trying again."""
        with self._heartbeat.fenced():
            host = Host.objects.get(pk=host_ids([name])[name])
            if is_paused_long(host, self._clock.now()):
                raise Refusal("%(host)s has asked for a pause. Try again later.", host=name)
            wait = self._clock.until(next_start(host, self._interval))
            if wait > 1 and not host.worker_id:
                return min(wait - 1, 5.0) + 0.01
            if wait > 0 or host.worker_id:
                Host.objects.filter(pk=host.pk).update(wanted_until=self._clock.now() + 2)
                return _POLL_SECONDS if host.worker_id else wait
            host.worker_id, host.wanted_until = self._heartbeat.id, 0
            host.save(update_fields=["worker", "wanted_until"])
            return host


def unfetched(fetch: Fetch) -> Refusal:
    """Why a fetch that is not `ok` gave nothing to read."""
    if fetch.cause:
        reason = cause_words(fetch.cause)
    elif fetch.outcome == "robots_blocked":
        reason = Message("robots.txt does not allow it.")
    else:
        reason = Message("The server answered %(status)s.", status=fetch.final_status)
    return Refusal("%(url)s could not be read. %(reason)s", url=readable(fetch.url), reason=reason)
