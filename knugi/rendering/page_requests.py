"""Answering what one page asks for while it is rendered, through the guarded client. No browser is known here."""

import threading
import time
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from cachetools import TTLCache

from knugi.extract.headers import values_of
from knugi.hosts.client import PoliteClient
from knugi.messages import Refusal
from knugi.models import Host
from knugi.net.budget import OverBudget
from knugi.net.client import MAX_REDIRECTS, REDIRECT_STATUSES
from knugi.net.fetch import Failure, Fetch
from knugi.net.headers import redirect_target
from knugi.net.urls import host_of, normalise, origin_of
from knugi.rendering import limits
from knugi.rendering.collectors import is_collector

_CODE = ("script", "stylesheet")
_DATA = ("xhr", "fetch")
_MEDIA = ("image", "media", "font")
# The client writes these itself, or they would tell of the browser in the place of the product's User-Agent.
_NOT_PASSED_ON = ("host", "connection", "content-length", "accept-encoding", "user-agent", "sec-ch-", ":")
_KEPT_ACROSS_ORIGINS = ("accept", "accept-language", "content-type", "origin")

_cache: TTLCache[Hashable, Fetch] = TTLCache(
    limits.CACHE_BYTES, limits.CACHE_SECONDS, getsizeof=lambda fetch: fetch.size + 2000
)
_cache_lock = threading.Lock()


class Request(NamedTuple):
    kind: str  # Chromium's resource type
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None


class PageRequests:
    """`failed` has each address that gave the page nothing, with the status or the cause.

    `failure` is set when it is Knugi that the page was denied something for, so that what it shows means nothing.
    """

    def __init__(self, client: PoliteClient, host: Host, page_url: str, *, with_media: bool) -> None:
        self.failed: dict[str, str] = {}
        self.failure = ""
        self.is_over_budget = False
        self._client, self._host, self._page_url = client, host, page_url
        self._kinds = _CODE + _DATA + (_MEDIA if with_media else ())
        self._count = self._bytes = 0
        self._media_until: float | None = None
        self._timed_out: set[str] = set()
        self._robots_lock = threading.Lock()

    def wants(self, kind: str) -> bool:
        """Beacons, event streams, frames and prefetches are among those that are never fetched."""
        return kind in self._kinds

    def answer(self, request: Request) -> Fetch | None:
        """The final answer, or None when there is none to give. Several threads may call this at once."""
        try:
            url = normalise(request.url)
        except Refusal:
            return None
        if is_collector(url, self._page_url) or not self._has_room(request.kind):
            return None
        self._count += 1
        headers = {name: value for name, value in request.headers.items() if not name.startswith(_NOT_PASSED_ON)}
        try:
            fetch = self._cached_or_fetched(request._replace(url=url, headers=headers))
        except OverBudget:
            self.is_over_budget = True
            return None
        if fetch is None:
            return None
        self._bytes += fetch.size
        if not fetch.ok and request.kind not in _MEDIA:
            self.failed[url] = str(fetch.final_status) if fetch.outcome == "fetched" else fetch.cause or fetch.outcome
            if host_of(url) == host_of(self._page_url) and (fetch.challenge or fetch.final_status == 429):
                self.failure = "refused"
            elif fetch.cause == "proxy":
                self.failure = "proxy"
        return fetch if fetch.outcome == "fetched" else None

    def _has_room(self, kind: str) -> bool:
        """Images get a part of the limits only, so that a screenshot never costs a page its rendering."""
        used = max(self._count / limits.REQUESTS, self._bytes / limits.BYTES)
        if kind in _MEDIA:
            self._media_until = self._media_until or time.monotonic() + limits.REQUEST_SECONDS / 2
            return used < 0.3 and time.monotonic() < self._media_until
        if used >= 1:
            self.failure = self.failure or "too_much"
        return not self.failure

    def _cached_or_fetched(self, request: Request) -> Fetch | None:
        if request.kind not in _CODE:
            return self._follow(request)
        key = self._client.task, request.url, request.headers.get("origin")
        with _cache_lock:
            fetch = _cache.get(key)
        if not fetch and (fetch := self._follow(request)) and fetch.ok:
            headers = [(name, value) for name, value in fetch.headers if name.lower() != "set-cookie"]
            with _cache_lock:
                _cache[key] = replace(fetch, headers=headers)
        return fetch

    def _follow(self, request: Request) -> Fetch | None:
        """The browser would follow a redirect without asking, so the redirects are followed here."""
        origin = origin_of(request.url)
        for _ in range(MAX_REDIRECTS + 1):
            fetch = self._send(request)
            locations = values_of(fetch.headers, "location")
            if fetch.final_status not in REDIRECT_STATUSES or not locations:
                if origin_of(request.url) != origin:  # the browser would take its cookies for the first origin's
                    fetch.headers = [(name, value) for name, value in fetch.headers if name.lower() != "set-cookie"]
                return fetch
            try:
                request = _redirected(request, fetch.final_status, redirect_target(locations[0], request.url))
            except Failure as failure:
                return Fetch(request.url, "error", cause=failure.cause)
            if is_collector(request.url, self._page_url):
                return None
        return Fetch(request.url, "error", cause="redirect_loop")

    def _send(self, request: Request) -> Fetch:
        """An address that has kept the page waiting once, as a chat's long poll does, is not waited for again."""
        address = request.url.partition("?")[0]
        if address in self._timed_out:
            return Fetch(request.url, "timeout", cause="timeout")
        with self._robots_lock:  # so that a new origin's file is read once
            refusal = self._client.bars_resource(request.url)
        if refusal:
            return refusal
        fetch = self._client.get_resource(
            self._host, request.method, request.url, request.headers, request.body, limits.REQUEST_SECONDS
        )
        if fetch.cause == "timeout":
            self._timed_out.add(address)
        return fetch


def _redirected(request: Request, status: int | None, target: str) -> Request:
    if origin_of(target) != origin_of(request.url):
        kept = {name: value for name, value in request.headers.items() if name in _KEPT_ACROSS_ORIGINS}
        request = request._replace(headers=kept)
    if status == 303 or (status in (301, 302) and request.method == "POST"):
        request = request._replace(method="GET", body=None)
    return request._replace(url=target)
