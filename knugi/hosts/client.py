"""Every request to a site: through the address guard, as its robots.txt allows, and counted towards its pace."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

from django.conf import settings

from knugi.audit.spelling import site_of
from knugi.db.clock import Clock
from knugi.extract import read_page
from knugi.extract.text import tidy
from knugi.hosts.leases import LONGEST_WAIT, is_paused_long, next_start, note_answer
from knugi.hosts.outages import has_lasted, is_maintenance, pause_for
from knugi.hosts.robots import RobotsReader
from knugi.models import Host, Product
from knugi.models.spot_checks import shunned_sites
from knugi.net.challenges import MAX_PAGE_BYTES
from knugi.net.client import Client
from knugi.net.fetch import Fetch
from knugi.net.identity import Identity
from knugi.net.proxy import Proxy
from knugi.net.robots import GOOGLEBOT, Robots
from knugi.net.urls import host_of, origin_of

_MOST_WORDS = 120


def make_client(timeout: float | None = None) -> Client:
    """The guarded client, as this installation is configured. Close it after use."""
    seconds = settings.KNUGI_FETCH_TIMEOUT if timeout is None else timeout
    return Client(settings.KNUGI_ALLOW_NETWORKS, seconds, settings.KNUGI_CA_BUNDLE or None, configured_proxy())


def configured_proxy() -> Proxy | None:
    server = settings.KNUGI_PROXY_SERVER
    return Proxy(**server, exceptions=settings.KNUGI_NO_PROXY, guards=settings.KNUGI_PROXY_GUARDS) if server else None


class PoliteClient:
    """One task's requests for one product. It needs no database, so fetching threads can use it.

    Each request takes the host that the caller has leased, and must not start before `next_start`.
    """

    def __init__(self, task: Hashable, client: Client, product: Product | None, interval: int, clock: Clock) -> None:
        self.task = task
        self.interval = interval
        self.has_budget = client.budget is not None
        self._client = client
        self._clock = clock
        self._identity = replace(product.identity(), shunned=shunned_sites(product)) if product else Identity()
        self.ignores_robots = bool(product and product.ignore_robots)
        self._link_hosts = product.hosts_to_check() if product else None
        self._robots = RobotsReader(task, client, self._identity)

    def next_start(self, host: Host) -> float:
        return next_start(host, self.interval)

    def known_robots(self, url: str) -> Robots | None:
        return self._robots.known(origin_of(url))

    def read_robots(self, host: Host, url: str) -> Robots | Fetch:
        """The rules for the URL's origin, read afresh, or else the fetch that failed."""
        robots, fetch = self._robots.read(origin_of(url))
        if robots:
            host.crawl_delay = robots.crawl_delay
        elif fetch.body:
            fetch.shown = self._words_of(fetch)
        if robots or fetch.outcome != "address_blocked":  # a refused address was sent nothing
            note_answer(host, fetch, self._clock.now())
        return robots or fetch

    def get_page(self, host: Host, url: str, **how: Any) -> Fetch:
        """A page that robots.txt allows. Its redirects are followed only as far as their targets are allowed.

        Of a download that is too large to read, such as a long PDF, the headers are enough.
        """
        how["html_only"] = True
        if self.ignores_robots:
            return self.get_file(host, url, **how)
        return self._noted(host, self._robots.get(url, **how))

    def get_target(self, host: Host, url: str) -> Fetch:
        """The start of what a link points at, which is enough to tell a file from a page and from a challenge.

        Many servers answer HEAD otherwise than GET, so it is a GET. It follows no redirect to an unchecked host.
        """

        def within(target: str) -> bool:
            return self._link_hosts is None or site_of(target) in (site_of(url), *self._link_hosts)

        how: dict[str, Any] = {"max_bytes": MAX_PAGE_BYTES + 1, "truncate": True}
        if self.ignores_robots:
            return self.get_file(host, url, allow=within, **how)
        return self._noted(host, self._robots.get(url, within, **how))

    def get_as(
        self, host: Host, url: str, headers: Mapping[str, str], within: Callable[[str], bool], *, may_pause: bool
    ) -> Fetch:
        """A page as another visitor gets it. Only the redirects that stay `within` are followed."""
        how: dict[str, Any] = {"headers": headers, "html_only": True}
        if self.ignores_robots:
            fetch = self._client.get(url, self._identity, allow=within, **how)
        else:
            fetch = self._robots.get(url, within, **how)
        self.end_page(host)
        return self._noted(host, fetch) if may_pause else fetch

    def get_file(self, host: Host, url: str, **how: Any) -> Fetch:
        """A file that is meant for crawlers, so robots.txt is not asked."""
        return self._noted(host, self._client.get(url, self._identity, **how))

    def bars_resource(self, url: str) -> Fetch | None:
        """Why a rendered page may not have this. Googlebot's rules bind, and any that are written for Knugi alone."""
        if self.ignores_robots:
            return None
        robots = self._robots.of_target(origin_of(url))
        if isinstance(robots, Fetch):
            return Fetch(url, "error", cause=robots.cause or "robots_blocked")
        is_allowed = robots.allows(url, GOOGLEBOT) and (robots.allows(url) or not robots.allows(url, "*"))
        return None if is_allowed else Fetch(url, "robots_blocked")

    def get_resource(
        self, host: Host, method: str, url: str, headers: Mapping[str, str], body: bytes | None, seconds: float
    ) -> Fetch:
        """One request of a rendered page, within that page's turn. The host may ask for a pause."""
        fetch = self._client.relay(method, url, self._identity, headers, body, seconds)
        asks_for_pause = fetch.final_status == 429 or fetch.retry_after
        return self._noted(host, fetch) if asks_for_pause and host_of(url) == host.name else fetch

    def is_passing_outage(self, host: Host, fetch: Fetch, wait_until: Callable[[float], None]) -> bool:
        """Whether the fetch failed with its whole host, too briefly to be believed. Then ask again after its pause.

        A fetch that failed in an outage which has lasted is marked as `in_outage`.
        """
        if not fetch.may_be_outage:
            return False
        if fetch.url.endswith("/robots.txt"):
            return pause_for(host, fetch)
        if is_paused_long(host, self._clock.now()):
            fetch.in_outage = is_maintenance(fetch)
            return False
        wait_until(host.paused_until)
        if isinstance(robots := self.read_robots(host, fetch.url), Fetch):
            fetch.in_outage = True
            return pause_for(host, robots)
        return self.fails_with_front_page(host, fetch, robots, wait_until)

    def fails_with_front_page(
        self, host: Host, fetch: Fetch, robots: Robots, wait_until: Callable[[float], None]
    ) -> bool:
        """The same once robots.txt has answered, as a web server often does without the site behind it."""
        if not settings.KNUGI_OUTAGE_SECONDS or has_lasted(host, fetch):
            return False
        witness, front = fetch, f"{origin_of(fetch.url)}/"
        if fetch.url != front:
            is_allowed = self.ignores_robots or robots.allows(front)
            if not is_allowed or self._clock.until(self.next_start(host)) > LONGEST_WAIT:
                return False
            wait_until(self.next_start(host))
            witness = self.get_page(host, front)
        return witness.may_be_outage and pause_for(host, witness, page=fetch.url)

    def _words_of(self, fetch: Fetch) -> str:
        """What an error page says: its heading, its title or its first line. Nothing if that repeats the secret."""
        if fetch.content_type == "text/plain" or b"<" not in fetch.body:
            words = fetch.body.decode(errors="ignore").strip().partition("\n")[0]
        else:
            facts = read_page(fetch.final_url, fetch.headers, fetch.body, ()).facts
            words = next(filter(None, (*facts["h1s"], facts["title"])), "") if facts else ""
        secret = self._identity.secret_header
        return "" if secret and any(part in words for part in secret[1].split()[-1:]) else tidy(words, _MOST_WORDS)

    def end_page(self, host: Host) -> None:
        """Start the interval again, after the page's last request."""
        host.free_at = self._clock.now()

    def _noted(self, host: Host, fetch: Fetch) -> Fetch:
        note_answer(host, fetch, self._clock.now())
        return fetch
