"""Single fetches outside a crawl, such as of a sitemap. Each waits for its host's lease and interval."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeVar

from knugi.audit.codes import cause_words
from knugi.hosts.client import PoliteClient, make_client
from knugi.hosts.leases import back_off, host_ids, is_paused_long, lease, release, save_hosts
from knugi.messages import Message, Refusal
from knugi.models import Host, Product, Run, Schedule
from knugi.net.budget import Budget, OverBudget
from knugi.net.client import MAX_BODY
from knugi.net.fetch import Fetch
from knugi.net.robots import Robots
from knugi.net.urls import host_of, normalise, origin_of, readable
from knugi.tasks.heartbeat import Heartbeat

_POLL_SECONDS = 0.2

_Reply = TypeVar("_Reply", bound=Fetch | Robots)


class PoliteFetcher:
    """Use it as a context manager. A task passes `Work.sleep`, so that cancelling it ends a wait.

    One that goes on `after` a run starts with the robots.txt files that the run has read. A short outage at an
    address that it `waits_for` is waited out, so a failure that comes back from there has lasted.
    """

    def __init__(
        self,
        heartbeat: Heartbeat,
        product: Product | None,
        sleep: Callable[[float], None] = time.sleep,
        *,
        after: Run | None = None,
        budget: Budget | None = None,
        waits_for: Callable[[str], bool] = lambda url: False,
    ) -> None:
        self._waits_for = waits_for
        self._heartbeat = heartbeat
        self._clock = heartbeat.clock
        self.sleep = sleep
        self.budget = budget
        self._client = make_client().within(budget)
        schedule = product.schedule if product else Schedule()
        interval, self.retries = schedule.interval_seconds, schedule.retries
        self._polite = PoliteClient(
            (after.pk, after.created_at) if after else object(), self._client, product, interval, self._clock
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._client.close()

    def get(self, url: str, max_bytes: int = MAX_BODY, **how: Any) -> Fetch:
        """A file that is meant for crawlers, so robots.txt is not asked."""
        return self._ask(url, lambda host: self._polite.get_file(host, url, max_bytes=max_bytes, **how))

    def get_page(self, url: str, *, follow: bool = True) -> Fetch:
        """A page, if robots.txt allows it."""
        if not self.allows(url):
            return Fetch(url, "robots_blocked")
        return self._ask(url, lambda host: self._polite.get_page(host, url, follow=follow))

    def get_as(
        self, url: str, headers: Mapping[str, str], within: Callable[[str], bool], *, may_pause: bool = True
    ) -> Fetch:
        """A page with another visitor's headers, if robots.txt allows it. Its failure is taken for no outage.

        Without `may_pause`, a firewall that tells this visitor to wait does not hold up the rest of Knugi's work.
        """
        if not self.allows(url):
            return Fetch(url, "robots_blocked")
        with self._lease(url) as host:
            return self._polite.get_as(host, url, headers, within, may_pause=may_pause)

    def get_target(self, url: str) -> Fetch:
        """The start of what a link points at, if robots.txt allows it."""
        if not self.allows(url):
            return Fetch(url, "robots_blocked")
        return self._ask(url, lambda host: self._polite.get_target(host, url))

    def retried(self, attempt: Callable[[], _Reply]) -> _Reply:
        """Repeat an attempt, up to the product's retries, while it fails in a way that may pass."""
        for failures in range(self.retries):
            reply = attempt()
            if not (isinstance(reply, Fetch) and reply.transient):
                return reply
            self.sleep(back_off(failures))
        return attempt()

    def allows(self, url: str) -> bool:
        return self._polite.ignores_robots or self.robots_of(url).allows(url)

    def robots_of(self, url: str) -> Robots:
        """Read once for each origin. Refuses when the host is down."""
        if isinstance(robots := self.try_robots(url), Fetch):
            raise unfetched(robots)
        return robots

    def sitemaps_of(self, origin: str) -> list[str]:
        """The addresses that its robots.txt names. Refuses when the host is down."""
        named = []
        for line in self.robots_of(f"{origin}/").sitemaps:
            with suppress(Refusal):
                named.append(normalise(line, f"{origin}/"))
        return named

    def try_robots(self, url: str, *, afresh: bool = False) -> Robots | Fetch:
        """The rules, or else the fetch that failed."""
        if not afresh and (known := self._polite.known_robots(url)):
            return known
        return self._ask(url, lambda host: self._polite.read_robots(host, url))

    def _ask(self, url: str, request: Callable[[Host], _Reply]) -> _Reply:
        while True:
            with self._lease(url) as host:
                reply = request(host)
                if not (isinstance(reply, Fetch) and self._waits_for(url)):
                    return reply
                if not self._polite.is_passing_outage(host, reply, self._wait_until):
                    return reply

    def _wait_until(self, moment: float) -> None:
        self.sleep(max(0.0, self._clock.until(moment)))

    @contextmanager
    def _lease(self, url: str) -> Iterator[Host]:
        if self.budget and not self.budget.left:
            raise OverBudget
        while isinstance(host := self._try_to_lease(host_of(url)), float):
            self.sleep(host)
        try:
            yield host
        except OverBudget:  # amid redirects
            host.free_at = self._clock.now()
            raise
        finally:
            with self._heartbeat.fenced():
                release([host])

    def _try_to_lease(self, name: str) -> Host | float:
        """The leased host, or the seconds to wait before trying again."""
        with self._heartbeat.fenced():
            host = Host.objects.get(pk=host_ids([name])[name])
            if is_paused_long(host, self._clock.now()):
                raise Refusal("%(host)s has asked for a pause. Try again later.", host=name)
            wait = self._clock.until(self._polite.next_start(host))
            if wait > 1 and not host.worker_id:
                return min(wait - 1, 5.0) + 0.01
            if wait > 0 or host.worker_id:
                Host.objects.filter(pk=host.pk).update(wanted_until=self._clock.now() + 2)
                return _POLL_SECONDS if host.worker_id else wait
            lease(host, self._heartbeat.id)
            save_hosts([host])
            return host


def is_in_trouble(fetch: Fetch) -> bool:
    """Whether the server failed just now or kept Knugi out, so that what was asked for may well be sound."""
    return fetch.is_inconclusive or fetch.transient


def unfetched(fetch: Fetch) -> Refusal:
    """Why a fetch that is not `ok` gave nothing to read."""
    if fetch.challenge:
        reason = Message("%(firewall)s answered with a challenge.", firewall=fetch.challenge)
    elif fetch.cause:
        reason = cause_words(fetch.cause, fetch.detail)
    elif fetch.outcome == "robots_blocked":
        reason = Message("robots.txt does not allow it.")
    elif fetch.final_status == 401:
        reason = Message(
            "The site asks for a password (%(status)s). Enter it as the product’s access secret.", status=401
        )
    else:
        reason = Message("The server answered %(status)s.", status=fetch.final_status)
    if (fetch.cause or fetch.may_be_outage) and origin_of(fetch.final_url) != origin_of(fetch.url):
        reason = Message("It redirects to %(url)s. %(reason)s", url=readable(fetch.final_url), reason=reason)
    return Refusal("%(url)s could not be read. %(reason)s", url=readable(fetch.url), reason=reason)
