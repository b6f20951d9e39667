"""One page in the browser, from its HTML as sent to the HTML that its scripts leave."""

import asyncio
import logging
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from knugi.extract.text import MAX_URL, tidy
from knugi.net.client import MAX_BODY
from knugi.net.fetch import Fetch
from knugi.rendering import limits
from knugi.rendering.browser import CannotStart, browser
from knugi.rendering.page_requests import PageRequests
from knugi.rendering.routing import Router

logger = logging.getLogger(__name__)

_SCREENS = {"mobile": {"width": 412, "height": 732}, "desktop": {"width": 1280, "height": 800}}
_SCREENSHOT_WIDTH = 400
_MOST_ERRORS = 10
_FRAME_SECONDS = 1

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
            tab = _Tab(page.final_url, Router(page, requests, threads), screenshot)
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

    def __init__(self, url: str, router: Router, screenshot: bool) -> None:
        self.drawn = Drawn()
        self._url, self._router = url, router
        self._wants_screenshot = screenshot
        self._timers_ran = asyncio.Event()

    async def load(self, context: BrowserContext) -> None:
        await context.add_init_script(_BEFORE_THE_PAGE)
        await context.route("**/*", self._router.route)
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
        await self._router.attach(session)
        await page.goto(self._url, wait_until="commit", timeout=0)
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


def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
