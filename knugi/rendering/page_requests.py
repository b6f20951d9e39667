"""Answering what one page asks for while it is rendered, through the guarded client. No browser is known here."""

import threading
import time
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from cachetools import TLRUCache, TTLCache

from knugi.audit.targets import TargetAnswer, judge_target
from knugi.extract.headers import GOOGLEBOT_BYTES, values_of
from knugi.extract.link_list import ASSETS
from knugi.hosts.client import PoliteClient
from knugi.hosts.leases import back_off
from knugi.messages import Refusal
from knugi.models import Host
from knugi.net.budget import OverBudget
from knugi.net.client import REDIRECT_STATUSES
from knugi.net.fetch import Fetch
from knugi.net.urls import host_of, normalise
from knugi.rendering import limits
from knugi.rendering.collectors import is_collector

_MEDIA = ("image", "media", "font")
# The client writes these itself, or they would tell of the browser in the place of the product's User-Agent.
_NOT_PASSED_ON = ("host", "connection", "content-length", "accept-encoding", "user-agent", "sec-ch-", ":")

_cache: TTLCache[Hashable, Fetch] = TTLCache(
    limits.CACHE_BYTES, limits.CACHE_SECONDS, getsizeof=lambda fetch: fetch.size + 2000
)
# By task and host, the answer that asked for a pause. It is given in the host's place until that is over.
_pauses: TLRUCache[Hashable, Fetch] = TLRUCache(1000, lambda _, fetch, now: now + (fetch.retry_after or back_off(0)))
# By task and address, the assets whose last answer was a fault.
_failing: TTLCache[Hashable, bool] = TTLCache(10_000, limits.CACHE_SECONDS)
_lock = threading.Lock()


class Request(NamedTuple):
    kind: str  # "script", "stylesheet", "data", one of `_MEDIA`, or any other, which is not fetched
    method: str
    url: str
    headers: dict[str, str]
    body: bytes
    first_url: str  # the address that the page asked for, before any redirect


class PageRequests:
    """What is noted here goes by the address that the page asked for.

    `failure` is set when it is Knugi that the page was denied something for, so that what it shows means nothing.
    """

    def __init__(
        self, client: PoliteClient, host: Host, page_url: str, *, with_media: bool, cache: Hashable = None
    ) -> None:
        """Pages with the same `cache`, or else of the same task, share their scripts and stylesheets."""
        self._cache_key = cache or client.task
        self.assets: dict[str, TargetAnswer] = {}  # of the scripts and stylesheets that were not in the cache
        self.too_long: set[str] = set()  # the scripts that Googlebot would cut
        self.failure = ""
        self.is_over_budget = False
        self.was_throttled = False  # some host asked for a pause
        self.with_media = with_media
        self._count = self._bytes = 0
        self._client, self._host, self._page_url = client, host, page_url
        self._failed: dict[str, tuple[str, str]] = {}  # the kind of request, and the status or the cause
        self._media_until: float | None = None
        self._timed_out: set[str] = set()
        self._robots_lock = threading.Lock()

    def wants(self, kind: str) -> bool:
        """Beacons, event streams and prefetches are among those that are never fetched."""
        return kind in (*ASSETS, "data") or (self.with_media and kind in _MEDIA)

    def answer(self, request: Request) -> Fetch | None:
        """One answer, which may be a redirect, or None when there is none. Several threads may call this at once."""
        try:
            url, first_url = normalise(request.url), normalise(request.first_url)
        except Refusal:
            return None
        if is_collector(url, self._page_url) or not self._has_room(request.kind):
            return None
        self._count += 1
        headers = {name: value for name, value in request.headers.items() if not name.startswith(_NOT_PASSED_ON)}
        request = request._replace(url=url, first_url=first_url, headers=headers)
        try:
            fetch = self._asset(request) if request.kind in ASSETS else self._send(request)
        except OverBudget:
            self.is_over_budget = True
            return None
        self._bytes += fetch.size
        if request.kind == "script" and fetch.ok and fetch.size > GOOGLEBOT_BYTES:
            self.too_long.add(first_url)
        if not (fetch.ok or _is_redirect(fetch) or request.kind in _MEDIA):
            self._note_failure(request, fetch)
        return fetch if fetch.outcome == "fetched" else None

    def failures(self) -> list[tuple[str, str]]:
        """Each address that gave the page nothing, with the status or the cause. The likeliest to matter are first."""
        order = sorted(self._failed, key=lambda url: (not self._is_own(url), self._failed[url][0] != "script", url))
        return [(url, self._failed[url][1]) for url in order]

    def _note_failure(self, request: Request, fetch: Fetch) -> None:
        why = str(fetch.final_status) if fetch.outcome == "fetched" else fetch.cause or fetch.outcome
        self._failed[request.first_url] = request.kind, why
        self.was_throttled |= _asks_for_pause(fetch)
        if self._is_own(request.url) and (fetch.challenge or _asks_for_pause(fetch)):
            self.failure = "refused"
        elif fetch.cause == "proxy":
            self.failure = "proxy"

    def _is_own(self, url: str) -> bool:
        return host_of(url) == host_of(self._page_url)

    def _has_room(self, kind: str) -> bool:
        """Images get a part of the limits only, so that a screenshot never costs a page its rendering."""
        used = max(self._count / limits.REQUESTS, self._bytes / limits.BYTES)
        if kind in _MEDIA:
            self._media_until = self._media_until or time.monotonic() + limits.REQUEST_SECONDS / 2
            return used < 0.3 and time.monotonic() < self._media_until
        if used >= 1:
            self.failure = self.failure or "too_much"
        return not self.failure

    def _asset(self, request: Request) -> Fetch:
        """No cookie is cached, since it belongs to one page. A redirect that sets one is asked for each time."""
        key = self._cache_key, request.url, request.headers.get("origin")
        with _lock:
            if fetch := _cache.get(key):
                return fetch
        fetch = self._send(request)
        headers = [(name, value) for name, value in fetch.headers if name.lower() != "set-cookie"]
        if fetch.ok or (_is_redirect(fetch) and headers == fetch.headers):
            with _lock:
                _cache[key] = replace(fetch, headers=headers)
        whole = replace(fetch, url=request.first_url)
        if not _is_redirect(fetch) and (answer := judge_target(request.kind, whole, own=self._is_own(request.url))):
            self._note_asset(request.first_url, answer)
        return fetch

    def _note_asset(self, url: str, answer: TargetAnswer) -> None:
        """A fault counts once it is seen again, in the page's second look or by another page."""
        key = self._client.task, url
        with _lock:
            if _failing.pop(key, False) or not answer.fault:
                self.assets[url] = answer
            if answer.fault:
                _failing[key] = True

    def _send(self, request: Request) -> Fetch:
        """An address that has kept the page waiting once, as a chat's long poll does, is not waited for again."""
        address, paused = request.url.partition("?")[0], (self._client.task, host_of(request.url))
        if address in self._timed_out:
            return Fetch(request.url, "timeout", cause="timeout")
        with self._robots_lock:  # so that a new origin's file is read once
            refusal = self._client.bars_resource(request.url)
        with _lock:
            refusal = refusal or _pauses.get(paused)
        if refusal:
            return refusal
        fetch = self._client.get_resource(
            self._host, request.method, request.url, request.headers, request.body, limits.REQUEST_SECONDS
        )
        if fetch.cause == "timeout":
            self._timed_out.add(address)
        if _asks_for_pause(fetch):
            with _lock:
                _pauses[paused] = replace(fetch, headers=[], body=b"")
        return fetch


def _is_redirect(fetch: Fetch) -> bool:
    is_answered = fetch.outcome == "fetched" and not fetch.challenge
    return is_answered and fetch.final_status in REDIRECT_STATUSES and bool(values_of(fetch.headers, "location"))


def _asks_for_pause(fetch: Fetch) -> bool:
    return fetch.final_status == 429 or bool(fetch.retry_after)
