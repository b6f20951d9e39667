"""One page in the browser, from its HTML as sent to the HTML that its scripts leave."""

import asyncio
import logging
from base64 import b64decode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from knugi.extract.headers import GOOGLEBOT_BYTES
from knugi.extract.text import MAX_URL, tidy
from knugi.net.client import MAX_BODY
from knugi.net.fetch import Fetch
from knugi.rendering import limits
from knugi.rendering.browser import OutOfMemory, browser
from knugi.rendering.installation import CannotStart
from knugi.rendering.page_requests import PageRequests
from knugi.rendering.routing import Router

logger = logging.getLogger(__name__)

T = TypeVar("T", bound="Tab")

SCREENS = {"mobile": {"width": 412, "height": 732}, "desktop": {"width": 1280, "height": 800}}
SCREENSHOT_WIDTH = 400
_MOST_ERRORS = 10
_FRAME_SECONDS = 1

_NO_SERVICE_WORKERS = "Knugi runs no service workers"

_BEFORE_THE_PAGE = f"""
    delete window.RTCPeerConnection;
    delete window.webkitRTCPeerConnection;
    if (window.ServiceWorkerContainer) ServiceWorkerContainer.prototype.register = async () => {{
        throw new DOMException('{_NO_SERVICE_WORKERS}', 'NotSupportedError');
    }};
    // Frameworks then do not fetch the pages behind every link in view.
    Object.defineProperty(NetworkInformation.prototype, 'saveData', {{get: () => true}});
    // Starting to leave would stop the parser halfway, so the page is kept from it, and its destination is noted.
    navigation.addEventListener('navigate', event => {{
        if (event.destination.sameDocument) return;
        event.preventDefault();
        if (event.downloadRequest !== null) return;
        window[event.formData ? 'knugiPostsTo' : 'knugiLeadsTo'] ||= event.destination.url;
    }});
"""
# It gives the number of elements.
_NEXT_FRAME = "new Promise(drawn => requestAnimationFrame(() => drawn(document.getElementsByTagName('*').length)))"


@dataclass
class Drawn:
    html: str = ""
    leads_to: str = ""  # where the page tried to send the visitor
    errors: list[str] = field(default_factory=list)
    screenshot: bytes = b""
    failure: str = ""


def draw(page: Fetch, requests: PageRequests, user_agent: str, device: str, *, screenshot: bool) -> Drawn:
    """From as much of the page as Googlebot fetches. Raises `CannotStart`."""
    start = replace(page, body=page.body[:GOOGLEBOT_BYTES])
    return run_tab(lambda router: Tab(router, device, screenshot), start, requests, user_agent).drawn


def run_tab(make: Callable[[Router], T], page: Fetch, requests: PageRequests, user_agent: str) -> T:
    """Raises `CannotStart`. A crash may have been the doing of the page in another tab, so it gets a second try."""
    for _ in range(2):
        # Leaving this block waits for the requests in flight, which belong to the host's turn.
        with ThreadPoolExecutor(limits.PARALLEL_REQUESTS) as threads:
            tab = make(Router(page, requests, threads))
            is_phone = tab.device == "mobile"
            try:
                browser.run(
                    tab.load,
                    user_agent=user_agent,
                    viewport=SCREENS[tab.device],
                    is_mobile=is_phone,
                    has_touch=is_phone,
                    accept_downloads=False,
                )
            except TimeoutError:
                tab.drawn.failure = "timeout"
            except OutOfMemory:
                tab.drawn.failure = "memory"
            except CannotStart:
                raise
            except Exception as error:  # Playwright raises a bare Exception when its own process dies
                logger.info("Could not render %s: %s", page.final_url, error)
                tab.drawn.failure = "crashed"
            threads.shutdown(cancel_futures=True)
        if tab.drawn.failure not in ("crashed", "memory"):
            break
    tab.drawn.failure = requests.failure or tab.drawn.failure
    return tab


class Tab:
    _page: Page

    def __init__(self, router: Router, device: str, screenshot: bool) -> None:
        self.drawn = Drawn()
        self._router, self.device = router, device
        self._wants_screenshot = screenshot
        self._timers_ran = asyncio.Event()

    async def load(self, context: BrowserContext) -> None:
        await context.add_init_script(_BEFORE_THE_PAGE)
        self._page = page = await context.new_page()
        page.on("pageerror", self._note_exception)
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
        await self._open(session)
        await self._run_timers(session, 1)
        await self._run_timers(session, limits.TIMER_SECONDS - 1)
        if self._wants_screenshot:
            await self._take_screenshot(session)
        await self._bring_all_into_view(session)
        self.drawn.html = await self._html(session)
        self.drawn.leads_to = await self._destination()

    async def _open(self, session: CDPSession, referer: str = "") -> None:
        session.on("Emulation.virtualTimeBudgetExpired", lambda _: self._timers_ran.set())
        session.on("Log.entryAdded", self._note_refusal)
        await asyncio.gather(session.send("Log.enable"), self._router.attach(session))
        await self._page.goto(self._router.start_url, referer=referer or None, wait_until="commit", timeout=0)

    async def _destination(self, noted_as: str = "knugiLeadsTo") -> str:
        return str(await self._page.evaluate(f"String(window.{noted_as} ?? '').slice(0, {MAX_URL})"))

    async def _take_screenshot(self, session: CDPSession) -> None:
        with suppress(Error, TimeoutError):
            self.drawn.screenshot = await asyncio.wait_for(self._screenshot(session), limits.REQUEST_SECONDS / 2)

    async def _run_timers(self, session: CDPSession, seconds: float) -> int | None:
        """Run the page's timers on a clock that stands still during a request, and then wait for a frame."""
        self._timers_ran.clear()
        policy = {"policy": "pauseIfNetworkFetchesPending", "maxVirtualTimeTaskStarvationCount": 1000}
        await session.send("Emulation.setVirtualTimePolicy", policy | {"budget": seconds * 1000})
        await self._timers_ran.wait()
        return await self._next_frame()

    async def _next_frame(self) -> int | None:
        """The number of elements in the page, or None when it draws no frame. Frames come in real time."""
        with suppress(TimeoutError):
            return int(await asyncio.wait_for(self._page.evaluate(_NEXT_FRAME), _FRAME_SECONDS))
        return None

    async def _bring_all_into_view(self, session: CDPSession) -> None:
        """Googlebot does not scroll, but makes its window tall."""
        self._router.requests.with_media = False
        screen = SCREENS[self.device]
        metrics = {"screenWidth": screen["width"], "screenHeight": screen["height"], "deviceScaleFactor": 1}
        window = {"width": screen["width"], "height": limits.TALL_PIXELS, "mobile": self.device == "mobile"}
        # The page is laid out for that height, and nothing more is painted.
        await session.send("Emulation.setDeviceMetricsOverride", metrics | window | {"dontSetVisibleSize": True})
        elements = await self._next_frame()
        for _ in range(limits.GROWING_SECONDS):
            before, elements = elements, await self._run_timers(session, 1)
            if elements is not None and elements == before:
                break

    async def _html(self, session: CDPSession) -> str:
        """Search engines index what is in shadow trees, which are written as `<template shadowrootmode>`."""
        if await self._page.evaluate("document.documentElement?.outerHTML.length ?? 0") > MAX_BODY:
            self.drawn.failure = "memory"
            return ""
        root = (await session.send("DOM.getDocument", {"depth": 0}))["root"]
        written = await session.send("DOM.getOuterHTML", {"nodeId": root["nodeId"], "includeShadowDOM": True})
        return str(written["outerHTML"])

    async def _screenshot(self, session: CDPSession) -> bytes:
        width, height = await self._page.evaluate("[innerWidth, innerHeight]")
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": SCREENSHOT_WIDTH / width}
        taken = await session.send("Page.captureScreenshot", {"format": "jpeg", "quality": 60, "clip": clip})
        return b64decode(taken["data"])

    def _note_exception(self, error: Error) -> None:
        if _NO_SERVICE_WORKERS not in error.message:
            self._note_error(f"{error.name}: {error.message}" if error.name else error.message)

    def _note_refusal(self, event: dict[str, Any]) -> None:
        """A script learns only that its request failed, while the browser's log says why."""
        if "blocked by CORS policy" in event["entry"]["text"]:
            self._note_error(event["entry"]["text"])

    def _note_error(self, text: str) -> None:
        text = tidy(text, 300)
        if text not in self.drawn.errors and len(self.drawn.errors) < _MOST_ERRORS:
            self.drawn.errors.append(text)


def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
