"""One page in the browser, from its HTML as sent to the HTML that its scripts leave."""

import asyncio
import logging
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Page, Route

from knugi.extract.headers import decode
from knugi.extract.text import MAX_URL, tidy
from knugi.net.client import MAX_BODY
from knugi.net.fetch import Fetch
from knugi.net.urls import normalise
from knugi.rendering import limits
from knugi.rendering.browser import CannotStart, browser
from knugi.rendering.page_requests import PageRequests, Request

logger = logging.getLogger(__name__)

_SCREENS = {"mobile": {"width": 412, "height": 732}, "desktop": {"width": 1280, "height": 800}}
_SCREENSHOT_WIDTH = 400
_MOST_ERRORS = 10
_FRAME_SECONDS = 1
# They describe the bytes on the wire, or would have the browser do something of its own.
_NOT_PASSED_ON = {"content-encoding", "content-length", "transfer-encoding", "content-disposition", "refresh", "link"}

# Starting to leave would stop the parser halfway, so the page is kept from it, and its destination is noted.
_BEFORE_THE_PAGE = """
    delete window.RTCPeerConnection;
    delete window.webkitRTCPeerConnection;
    navigation.addEventListener('navigate', event => {
        if (event.destination.sameDocument) return;
        event.preventDefault();
        if (event.downloadRequest === null && !event.formData) window.knugiLeadsTo ||= event.destination.url;
    });
"""
_NEXT_FRAME = "new Promise(drawn => requestAnimationFrame(() => drawn()))"
# Search engines index what is in shadow trees, so those are copied into their hosts.
_HTML = """limit => {
    const inert = document.implementation.createHTMLDocument();
    const copyOf = node => {
        const copy = inert.importNode(node, true);
        if (node.nodeType !== Node.ELEMENT_NODE) return copy;
        const copies = [copy, ...copy.querySelectorAll('*')];
        [node, ...node.querySelectorAll('*')].forEach((each, at) => {
            if (each.shadowRoot) copies[at].prepend(...[...each.shadowRoot.childNodes].map(copyOf));
        });
        return copy;
    };
    return document.documentElement ? copyOf(document.documentElement).outerHTML.slice(0, limit) : '';
}"""


@dataclass
class Drawn:
    html: str = ""
    leads_to: str = ""  # where the page tried to send the visitor
    errors: list[str] = field(default_factory=list)
    screenshot: bytes = b""
    failure: str = ""


def draw(page: Fetch, requests: PageRequests, user_agent: str, device: str, *, screenshot: bool) -> Drawn:
    """Raises `CannotStart`. A crash may have been the doing of the page in another tab, so it gets a second try."""
    is_phone = device == "mobile"
    for _ in range(2):
        # Leaving this block waits for the requests in flight, which belong to the host's turn.
        with ThreadPoolExecutor(limits.PARALLEL_REQUESTS) as threads:
            tab = _Tab(page, requests, threads, screenshot)
            try:
                browser.run(
                    tab.load,
                    user_agent=user_agent,
                    viewport=_SCREENS[device],
                    is_mobile=is_phone,
                    has_touch=is_phone,
                    service_workers="block",
                    accept_downloads=False,
                )
            except TimeoutError:
                tab.drawn.failure = "timeout"
            except CannotStart:
                raise
            except Exception as error:  # Playwright raises a bare Exception when its own process dies
                logger.info("Could not render %s: %s", page.final_url, error)
                tab.drawn.failure = "crashed"
            threads.shutdown(cancel_futures=True)
        if tab.drawn.failure != "crashed":
            break
    tab.drawn.failure = requests.failure or tab.drawn.failure
    return tab.drawn


class _Tab:
    _page: Page

    def __init__(self, sent: Fetch, requests: PageRequests, threads: ThreadPoolExecutor, screenshot: bool) -> None:
        self.drawn = Drawn()
        self._sent, self._requests, self._threads = sent, requests, threads
        self._wants_screenshot = screenshot
        self._is_served = False
        self._timers_ran = asyncio.Event()
        self._moved_scripts: dict[str, Fetch] = {}

    async def load(self, context: BrowserContext) -> None:
        await context.add_init_script(_BEFORE_THE_PAGE)
        await context.route("**/*", self._route)
        self._page = page = await context.new_page()
        page.on("pageerror", self._note_error)
        # Some calls to a crashed tab never return.
        reading = asyncio.create_task(self._read(await context.new_cdp_session(page)))
        page.on("crash", lambda _: _cancel(reading))
        page.on("close", lambda _: _cancel(reading))
        try:
            await asyncio.wait([reading])
        finally:
            reading.cancel()
        if reading.cancelled():
            raise Error("The tab has crashed")
        reading.result()

    async def _read(self, session: CDPSession) -> None:
        page = self._page
        session.on("Emulation.virtualTimeBudgetExpired", lambda _: self._timers_ran.set())
        session.on("Fetch.requestPaused", partial(self._answer_moved_script, session))
        await session.send("Fetch.enable", {"patterns": [{"resourceType": "Script"}]})
        await page.goto(self._sent.final_url, wait_until="commit", timeout=0)
        await self._settle(session)
        self.drawn.html = "<!doctype html>" + await page.evaluate(_HTML, MAX_BODY)
        self.drawn.leads_to = await page.evaluate("limit => String(window.knugiLeadsTo ?? '').slice(0, limit)", MAX_URL)
        if self._wants_screenshot:
            with suppress(Error, TimeoutError):
                self.drawn.screenshot = await asyncio.wait_for(self._screenshot(session), limits.REQUEST_SECONDS / 2)

    async def _settle(self, session: CDPSession) -> None:
        """Run the page's timers on a clock that stands still during a request. Frames come in real time."""
        for seconds in (1, limits.TIMER_SECONDS - 2, 1):
            self._timers_ran.clear()
            policy = {"policy": "pauseIfNetworkFetchesPending", "maxVirtualTimeTaskStarvationCount": 1000}
            await session.send("Emulation.setVirtualTimePolicy", policy | {"budget": seconds * 1000})
            await self._timers_ran.wait()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._page.evaluate(_NEXT_FRAME), _FRAME_SECONDS)

    async def _screenshot(self, session: CDPSession) -> bytes:
        width, height = await self._page.evaluate("[innerWidth, innerHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": _SCREENSHOT_WIDTH / width}
        taken = await session.send("Page.captureScreenshot", {"format": "jpeg", "quality": 60, "clip": clip})
        return b64decode(taken["data"])

    def _note_error(self, error: Error) -> None:
        text = tidy(f"{error.name}: {error.message}" if error.name else error.message, 300)
        if text not in self.drawn.errors and len(self.drawn.errors) < _MOST_ERRORS:
            self.drawn.errors.append(text)

    async def _route(self, route: Route) -> None:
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


def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()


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
