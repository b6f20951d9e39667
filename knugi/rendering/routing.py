"""Handing the browser the answers to one page's requests.

Requests are intercepted through Chromium's own protocol. Playwright's routes would answer CORS preflights themselves,
and would not show the request that follows a redirect.
"""

import asyncio
from base64 import b64decode, b64encode
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.client import responses
from typing import Any, NamedTuple

from playwright.async_api import CDPSession, Error

from knugi.extract import Headers
from knugi.extract.headers import decode
from knugi.net.fetch import Fetch
from knugi.rendering.page_requests import PageRequests, Request

# They describe the bytes on the wire, or would have the browser do something of its own.
_NOT_PASSED_ON = {"content-encoding", "content-length", "transfer-encoding", "content-disposition", "refresh", "link"}


class _Answer(NamedTuple):
    status: int
    headers: Headers = ()
    body: bytes = b""


class Router:
    def __init__(self, sent: Fetch, requests: PageRequests, threads: ThreadPoolExecutor) -> None:
        self.requests = requests
        self._threads = threads
        self._documents = deque([*_redirects_with_cookies(sent), _document(sent)])
        self.start_url = sent.url if len(self._documents) > 1 else sent.final_url
        self._first_urls: dict[str, str] = {}  # by the request's id

    async def attach(self, session: CDPSession) -> None:
        """Call this before the page is loaded."""
        session.on("Fetch.requestPaused", partial(self._route, session))
        await session.send("Fetch.enable")

    async def _route(self, session: CDPSession, event: dict[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        # Once the page is closed, neither the browser nor the threads take anything more.
        with suppress(Error, RuntimeError):
            if answer := await self._answer(event):
                await session.send("Fetch.fulfillRequest", request | _parameters(answer))
                return
        with suppress(Error):
            await session.send("Fetch.failRequest", request | {"errorReason": "Failed"})

    async def _answer(self, event: dict[str, Any]) -> _Answer | None:
        if event["resourceType"] == "Document":
            # Only the page itself is loaded. An answer of 204 leaves a frame where it is.
            return self._documents.popleft() if self._documents else _Answer(204)
        asked = event["request"]
        first_url = self._first_urls.get(event.get("redirectedRequestId", ""), asked["url"])
        headers = {name.lower(): value for name, value in asked["headers"].items()}
        body = b"".join(b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ()))
        request = Request(
            _kind(event["resourceType"], headers), asked["method"], asked["url"], headers, body, first_url
        )
        if not self.requests.wants(request.kind):
            return None
        self._first_urls[event["requestId"]] = first_url
        fetch = await asyncio.wrap_future(self._threads.submit(self.requests.answer, request))
        return _Answer(fetch.final_status, fetch.headers, fetch.body) if fetch and fetch.final_status else None


def _kind(resource_type: str, headers: dict[str, str]) -> str:
    """Chromium's types are coarse: “Other” is a worker's script, preloaded data or the page's icon."""
    accept = headers.get("accept", "")
    if "next-router-prefetch" in headers or "prefetch" in headers.get("sec-purpose", "") + headers.get("purpose", ""):
        return "prefetch"
    if accept == "text/event-stream":
        return "stream"
    if resource_type == "Other" and accept.startswith("image/"):
        return "icon"
    return "data" if resource_type in ("XHR", "Fetch", "Other") else resource_type.lower()


def _redirects_with_cookies(sent: Fetch) -> list[_Answer]:
    """The browser is led through the page's redirects only if they set a cookie, so that it has that too."""
    if not any(sent.redirect_cookies):
        return []
    return [
        _Answer(302, [("location", target), *(("set-cookie", cookie) for cookie in cookies)])
        for (_, target), cookies in zip(sent.redirects, sent.redirect_cookies, strict=True)
    ]


def _document(sent: Fetch) -> _Answer:
    headers = sent.headers
    if decode(headers, sent.body, sent.final_url)[0] == "utf-8":  # Chromium never guesses UTF-8
        headers = [*headers, ("content-type", f"{sent.content_type or 'text/html'}; charset=utf-8")]
    return _Answer(sent.final_status or 200, headers, sent.body)


def _parameters(answer: _Answer) -> dict[str, Any]:
    lines = [f"{name}: {value}" for name, value in answer.headers if name.lower() not in _NOT_PASSED_ON]
    return {
        "responseCode": answer.status,
        "responsePhrase": responses.get(answer.status, "Unknown"),
        "binaryResponseHeaders": b64encode("\0".join(lines).encode("latin-1", "replace")).decode(),
        "body": b64encode(answer.body).decode(),
    }
