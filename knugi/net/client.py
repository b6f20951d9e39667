"""The one way in which Knugi makes HTTP requests: guarded, bounded in time and size, and calm about bad servers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from typing import Self

import requests
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar, get_cookie_header
from requests.structures import CaseInsensitiveDict

from knugi.net.body import read_body, skip_body
from knugi.net.budget import Budget
from knugi.net.challenges import firewall_by_headers, firewall_by_page
from knugi.net.compression import ACCEPT_ENCODING
from knugi.net.fetch import Deadline, Failure, Fetch
from knugi.net.guard import Network
from knugi.net.headers import media_type, redirect_target, retry_after
from knugi.net.identity import ANONYMOUS, Identity
from knugi.net.proxy import Proxy
from knugi.net.transport import Exchange, Transport
from knugi.net.urls import normalise, origin_of

MAX_BODY = 15 * 1024 * 1024
MAX_STATED_SIZE = 2**31 - 1  # what an integer column holds
MAX_POST_ANSWER = MAX_ERROR_PAGE = 64 * 1024
MAX_REDIRECTS = 10
# Some firewalls send a newcomer round once and remember it by its address, so one return is no loop yet.
MAX_VISITS = 2

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
MAYBE_HTML = frozenset({"text/html", "application/xhtml+xml", ""})
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})


class _Shunned(Exception):
    """Ends an attempt before a request to an intruder's site, as if its robots.txt barred Knugi."""


class Client:
    """One instance serves any number of threads. `timeout` is the seconds that one attempt may take in all.

    Whatever a server does is reported in the `Fetch`. Only a malformed URL from the caller raises, as a `Refusal`.
    """

    def __init__(
        self,
        allow_networks: Sequence[Network],
        timeout: float,
        ca_bundle: str | None = None,
        proxy: Proxy | None = None,
    ) -> None:
        self.timeout = timeout
        self._transport = Transport(allow_networks, ca_bundle, proxy)
        self.budget: Budget | None = None

    def within(self, budget: Budget | None) -> Self:
        """A client on the same connections that raises `OverBudget` in place of a request too many."""
        limited = copy(self)
        limited.budget = budget
        return limited

    def get(
        self,
        url: str,
        identity: Identity = ANONYMOUS,
        *,
        allow: Callable[[str], bool] | None = None,
        max_bytes: int = MAX_BODY,
        truncate: bool = False,
        html_only: bool = False,
        wait_for_room: Callable[[], object] | None = None,
        reuse: bool = True,
        resend: bool = True,
        follow: bool = True,
        headers: Mapping[str, str] | None = None,
    ) -> Fetch:
        """Fetch a URL and follow its redirects. Cookies last for this one chain.

        `allow` is asked about each redirect target first. It may have a robots.txt to fetch, so its time is not
        held against the page. With `truncate`, a body past `max_bytes` is cut there instead of failing. With
        `html_only`, such a body is left out unless it may be HTML. `wait_for_room` is that of `read_body`.
        A request that fails on a kept connection is sent again at once. A caller that keeps an interval turns
        `resend` off, and tries a `stale` fetch again without `reuse`. Without `follow`, the first redirect is noted
        and its target is not asked for. `headers` go with every hop, over those of the identity.
        """
        with self._attempt(url) as (fetch, deadline):
            cookies = RequestsCookieJar()
            visits: list[tuple[str, object]] = []
            extra = dict(headers or {})
            request = _request("GET", fetch.url, identity.headers_for(fetch.url) | extra, cookies)
            while True:
                _refuse_shunned(identity, fetch.final_url)
                visits.append((fetch.final_url, request.headers.get("Cookie")))
                exchange = Exchange(request, deadline, may_reuse=reuse, may_resend=resend or bool(fetch.redirects))
                with self._answer(fetch, exchange) as response:
                    if fetch.challenge:
                        break
                    location = next(filter(None, response.raw.headers.getlist("Location")), None)
                    if response.status_code not in REDIRECT_STATUSES or not location:
                        stated = response.raw.length_remaining or 0
                        try:
                            _keep_body(fetch, read_body(response.raw, deadline, max_bytes, truncate, wait_for_room))
                        except Failure as failure:
                            if failure.cause != "too_large" or not html_only or fetch.content_type in MAYBE_HTML:
                                raise
                            fetch.size = min(max(stated, max_bytes), MAX_STATED_SIZE)
                        break
                    extract_cookies_to_jar(cookies, request, response.raw)
                    skip_body(response.raw)

                target = redirect_target(location, fetch.final_url)
                if len(fetch.redirects) == MAX_REDIRECTS:
                    raise Failure("redirect_loop", f"More than {MAX_REDIRECTS} redirects")
                fetch.redirects.append((response.status_code, target))
                fetch.redirect_cookies.append(response.raw.headers.getlist("Set-Cookie"))
                if not follow:
                    break
                request = _request("GET", target, identity.headers_for(target) | extra, cookies)
                cookie = request.headers.get("Cookie")
                if visits.count((target, cookie)) == MAX_VISITS:
                    raise Failure("redirect_loop", "The redirects go round in a circle")
                fetch.needs_cookie |= any(seen == target and sent != cookie for seen, sent in visits)

                fetch.final_url, fetch.final_status, fetch.headers, fetch.content_type = target, None, [], ""
                with deadline.paused():
                    allowed = allow is None or allow(target)
                if not allowed:
                    fetch.outcome = "robots_blocked"
                    break
        return fetch

    def post(self, url: str, body: bytes, headers: Mapping[str, str]) -> Fetch:
        """Send once, follow no redirect, and keep the body of any answer, since that of a refusal gives its reason.

        The connection is a new one, since an idle one may fail halfway.
        """
        with self._attempt(url) as (fetch, deadline):
            own = {**ANONYMOUS.headers_for(fetch.url), "Accept": "*/*"}
            request = _request("POST", fetch.url, {**own, **headers, "Content-Length": str(len(body))})
            request.body = body
            # Once there is a status the message has arrived, and a broken body must not get it sent again.
            with self._answer(fetch, Exchange(request, deadline, may_reuse=False)) as response, suppress(Failure):
                fetch.body = read_body(response.raw, deadline, MAX_POST_ANSWER, truncate=True)
                fetch.size = len(fetch.body)
        return fetch

    def relay(
        self, method: str, url: str, identity: Identity, headers: Mapping[str, str], body: bytes | None, seconds: float
    ) -> Fetch:
        """Make a browser's request for it. No redirect is followed, and the body of any answer is kept."""
        with self._attempt(url, min(seconds, self.timeout)) as (fetch, deadline):
            _refuse_shunned(identity, fetch.url)
            own = CaseInsensitiveDict(identity.headers_for(fetch.url))
            if "cookie" in own and "cookie" in headers:  # a secret header may be a cookie too
                own["cookie"] += "; " + headers["cookie"]
            is_safe = method in ("GET", "HEAD")
            length = {} if is_safe else {"Content-Length": str(len(body or b""))}
            request = _request(method, fetch.url, {**headers, **own, **length})
            request.body = None if is_safe else body
            with self._answer(fetch, Exchange(request, deadline, may_reuse=is_safe)) as response:
                fetch.body = read_body(response.raw, deadline, MAX_BODY, truncate=False)
                _keep_body(fetch, fetch.body)
        return fetch

    def close(self) -> None:
        """Close the idle connections."""
        self._transport.close()

    @contextmanager
    def _attempt(self, url: str, seconds: float | None = None) -> Iterator[tuple[Fetch, Deadline]]:
        fetch, deadline = Fetch(normalise(url)), Deadline(seconds or self.timeout)
        try:
            yield fetch, deadline
        except Failure as failure:
            fetch.outcome, fetch.cause, fetch.detail = failure.outcome, failure.cause, failure.detail
        except _Shunned:
            fetch.outcome = "robots_blocked"
        fetch.elapsed = deadline.elapsed

    @contextmanager
    def _answer(self, fetch: Fetch, exchange: Exchange) -> Iterator[requests.Response]:
        """Make one request and note the head of its answer. The connection is kept only if the body gets read."""
        if self.budget:
            self.budget.spend()
        try:
            response = self._transport.perform(exchange)
        finally:
            fetch.stale = exchange.stale
        with response:
            headers = response.raw.headers
            fetch.status = fetch.status or response.status_code
            fetch.final_status = response.status_code
            fetch.headers = list(headers.iteritems())
            fetch.challenge = firewall_by_headers(fetch.headers)
            fetch.content_type = media_type(headers.getlist("Content-Type"))
            if response.status_code >= 400 and "Retry-After" in headers:
                fetch.retry_after = retry_after(headers.getlist("Retry-After")[0], headers.get("Date", ""))
            if origin_of(fetch.final_url) == origin_of(fetch.url):
                fetch.certificate_expires = exchange.certificate_expires
            yield response


def _refuse_shunned(identity: Identity, url: str) -> None:
    if identity.shuns(url):
        raise _Shunned


def _request(
    method: str, url: str, headers: Mapping[str, str], cookies: RequestsCookieJar | None = None
) -> requests.PreparedRequest:
    """Made by hand, because `prepare()` respells the URL."""
    request = requests.PreparedRequest()
    request.method, request.url = method, url
    request.headers = CaseInsensitiveDict()
    cookie = get_cookie_header(cookies, request) if cookies else None
    request.headers.update({"Accept": ACCEPT, "Accept-Encoding": ACCEPT_ENCODING})
    request.headers.update({name: value.encode().decode("latin-1") for name, value in headers.items()})
    if cookie:  # a secret header may be a cookie too
        request.headers["Cookie"] = "; ".join(filter(None, (str(request.headers.get("Cookie", "")), cookie)))
    return request


def _keep_body(fetch: Fetch, body: bytes) -> None:
    fetch.size = len(body)
    fetch.challenge = fetch.challenge or firewall_by_page(fetch.final_status or 0, body)
    if fetch.ok:
        fetch.body = body
    elif fetch.may_be_outage:  # enough to tell what the error page says
        fetch.body = body[:MAX_ERROR_PAGE]
