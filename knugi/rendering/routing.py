"""Handing the browser the answers to one page's requests."""

import asyncio
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from playwright.async_api import CDPSession, Error, Route

from knugi.extract.headers import decode
from knugi.net.fetch import Fetch
from knugi.net.urls import normalise
from knugi.rendering.page_requests import PageRequests, Request

# They describe the bytes on the wire, or would have the browser do something of its own.
_NOT_PASSED_ON = {"content-encoding", "content-length", "transfer-encoding", "content-disposition", "refresh", "link"}


class Router:
    def __init__(self, sent: Fetch, requests: PageRequests, threads: ThreadPoolExecutor) -> None:
        self._sent, self._requests, self._threads = sent, requests, threads
        self._is_served = False
        self._moved_scripts: dict[str, Fetch] = {}

    async def attach(self, session: CDPSession) -> None:
        """Call this before the page is loaded."""
        session.on("Fetch.requestPaused", partial(self._answer_moved_script, session))
        await session.send("Fetch.enable", {"patterns": [{"resourceType": "Script"}]})

    async def route(self, route: Route) -> None:
        # Once the page is closed, neither the browser nor the threads take anything more.
        with suppress(Error, RuntimeError):
            request = route.request
            if request.is_navigation_request():
                await self._navigate(route)
            elif self._requests.wants(request.resource_type):
                headers = await request.all_headers()
                asked = Request(request.resource_type, request.method, request.url, headers, request.post_data_buffer)
                fetch = await asyncio.wrap_future(self._threads.submit(self._requests.answer, asked))
                if fetch and fetch.ok and _may_be_module(asked) and fetch.url != normalise(asked.url):
                    await self._redirect(route, fetch, headers["origin"])
                else:
                    await (_fulfil(route, fetch, _headers(fetch)) if fetch else route.abort())
            else:
                await route.abort()

    async def _redirect(self, route: Route, script: Fetch, origin: str) -> None:
        """A module's imports are relative to its last address, so the browser must learn that."""
        self._moved_scripts[script.url] = script
        allowed = {"access-control-allow-origin": origin, "access-control-allow-credentials": "true"}
        await route.fulfill(status=302, headers=allowed | {"location": script.url})

    async def _answer_moved_script(self, session: CDPSession, event: dict[str, Any]) -> None:
        """Playwright does not route the request that follows a redirect."""
        request = {"requestId": event["requestId"]}
        with suppress(Error):
            if "redirectedRequestId" in event:
                script = self._moved_scripts[normalise(event["request"]["url"])]
                headers = [{"name": name, "value": value} for name, value in _headers(script).items()]
                answer = {"responseCode": 200, "responseHeaders": headers, "body": b64encode(script.body).decode()}
                await session.send("Fetch.fulfillRequest", request | answer)
            else:
                await session.send("Fetch.continueRequest", request)

    async def _navigate(self, route: Route) -> None:
        """Only the page itself is loaded. An answer of 204 leaves a frame or a window where it is."""
        if not self._is_served:
            self._is_served = True
            headers = _headers(self._sent)
            if decode(self._sent.headers, self._sent.body, self._sent.final_url)[0] == "utf-8":
                # Chromium never guesses UTF-8.
                headers["content-type"] = f"{self._sent.content_type or 'text/html'}; charset=utf-8"
            return await _fulfil(route, self._sent, headers)
        return await route.fulfill(status=204)


def _may_be_module(request: Request) -> bool:
    """A module is always asked for with an origin, and a classic script seldom."""
    return request.kind == "script" and "origin" in request.headers


def _headers(fetch: Fetch) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in fetch.headers:
        if (name := name.lower()) not in _NOT_PASSED_ON:
            between = "\n" if name == "set-cookie" else ", "
            headers[name] = headers[name] + between + value if name in headers else value
    # Playwright would let any origin read an answer that lacks this header, and hide a broken API.
    return {"access-control-allow-origin": "none"} | headers


async def _fulfil(route: Route, fetch: Fetch, headers: dict[str, str]) -> None:
    await route.fulfill(status=fetch.final_status, headers=headers, body=fetch.body)
