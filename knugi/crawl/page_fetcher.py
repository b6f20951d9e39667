"""Fetching and reading a page, which gives an observation. Nothing is stored or judged here."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from django.utils import timezone

from knugi.audit import Observation
from knugi.child_process import ChildPool
from knugi.db.clock import Clock
from knugi.extract import Watch, read_page
from knugi.hosts.client import PoliteClient
from knugi.models import Host, Product, Run
from knugi.net.client import Client
from knugi.net.fetch import Fetch
from knugi.net.robots import GOOGLEBOT, Robots
from knugi.page_texts.html_copies import MAX_HTML_BYTES
from knugi.rendering.renderer import Renderer

# Only so many large bodies are in memory at once. The others wait in temporary files.
_room_for_large_bodies = threading.Semaphore(2)


class PageObserver:
    """A product's settings are loaded beforehand, since fetching threads have no database."""

    keeps_html = False

    def __init__(self, product: Product, client: PoliteClient, reader: ChildPool) -> None:
        self.client = client
        self._device = product.device
        self._reader = reader
        self._watched = [Watch(f.name, f.selector, f.attribute) for f in product.watched_fields.all()]
        self.renderer = Renderer(product, self.client, reader, self._watched)

    def observe(
        self,
        host: Host,
        url: str,
        robots: Robots,
        *,
        is_retry: bool,
        twin_of: str = "",
        amend: Callable[[Fetch], None] | None = None,
    ) -> Observation:
        """It asks for the page at most once, since another try must wait for the interval, and renders it if need be.

        A page that is not the product's is rendered when the product's page at `twin_of` would be. `amend` may give
        the fetch other headers to be read with. The observation keeps those that were sent.
        """
        fetch = Fetch(url, "robots_blocked")
        with ExitStack() as held:
            if self.client.ignores_robots or robots.allows(url):
                wait_for_room = partial(held.enter_context, _room_for_large_bodies)
                fetch = self.client.get_page(host, url, reuse=not is_retry, resend=False, wait_for_room=wait_for_room)
            seen = observation_of(fetch)
            seen.device = self._device
            if self.keeps_html and len(fetch.body) <= MAX_HTML_BYTES and "html" in fetch.content_type:
                seen.html = fetch.body
            if amend:
                amend(fetch)
            if fetch.ok:
                reading = self._reader.call(read_page, fetch.final_url, fetch.headers, fetch.body, self._watched)
                if judged := self.renderer.read(host, twin_of or url, fetch, reading, seen, is_retry=is_retry):
                    seen.facts, seen.text, seen.wording, seen.links, seen.full_text = judged
        seen.googlebot_blocked = not robots.allows(url, GOOGLEBOT)
        if not seen.googlebot_blocked:
            seen.barred_target = next((to for _, to in fetch.redirects if self._bars_googlebot(to)), "")
            seen.googlebot_blocked = bool(seen.barred_target)
        return seen

    def _bars_googlebot(self, url: str) -> bool:
        robots = self.client.known_robots(url)
        return robots is not None and not robots.allows(url, GOOGLEBOT)


class PageFetcher(PageObserver):
    """The observer of one run, with that run's interval and its own robots.txt files."""

    keeps_html = True

    def __init__(self, run: Run, client: Client, reader: ChildPool, clock: Clock) -> None:
        polite = PoliteClient((run.pk, run.created_at), client, run.product, run.interval_seconds, clock)
        super().__init__(run.product, polite, reader)
        self.run = run


def observation_of(fetch: Fetch) -> Observation:
    seen = Observation(**vars(fetch), checked_at=timezone.now())
    seen.body = b""
    if seen.challenge:
        seen.outcome, seen.detail = "challenged", seen.challenge
    return seen
