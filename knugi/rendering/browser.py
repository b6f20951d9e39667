"""The process's one Chromium. It starts on first use, and Playwright drives it from a thread of its own.

Playwright and Chromium are attached by pipes, and both end when those close. So neither outlives this process.
"""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from playwright.async_api import Browser, BrowserContext, Playwright, async_playwright

from knugi.rendering import limits
from knugi.rendering.installation import chromium_path

logger = logging.getLogger(__name__)

T = TypeVar("T")

_DISABLED_FEATURES = (
    # Parts of a window that nobody sees. Each context would start a process for them, a third of a page's cost.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess,"
    # This list takes the place of Playwright's own, so it repeats those that bear on loading a page.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding,MediaRouter,"
    "HttpsFirstBalancedModeAutoEnable,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch,AimEnabled"
)
_ARGUMENTS = [
    # No name or address resolves, so a request that Knugi does not answer goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    # WebRTC sends UDP without resolving anything. The headless shell has another name for this switch.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    f"--disable-features={_DISABLED_FEATURES}",
    f"--js-flags=--max-old-space-size={limits.SCRIPT_MEGABYTES}",
]
_CLOSING_SECONDS = 10


class CannotStart(Exception):
    """Chromium is installed, and does not run."""


class _SharedBrowser:
    def __init__(self) -> None:
        self._tabs = threading.Semaphore(limits.TABS)
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._changing = asyncio.Lock()
        self._running: tuple[Playwright, Browser] | None = None
        self._no_start_before = 0.0
        self._users = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    def run(self, job: Callable[[BrowserContext], Awaitable[T]], **options: Any) -> T:
        """Wait for a free tab, and do the job in a new context with these options. Any thread may call this."""
        with self._lock:
            if not self._loop:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="browser", daemon=True).start()
        with self._tabs:
            return asyncio.run_coroutine_threadsafe(self._run(job, options), self._loop).result()

    async def _run(self, job: Callable[[BrowserContext], Awaitable[T]], options: dict[str, Any]) -> T:
        self._users += 1
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            browser, context = await self._started(), None
            try:
                async with asyncio.timeout(limits.PAGE_SECONDS):
                    context = await browser.new_context(**options)
                    return await job(context)
            finally:
                if not (context and await _succeeds(context.close())):
                    await self._stop(browser)
        finally:
            self._users -= 1
            if not self._users and self._running:
                idle, loop = self._running[1], asyncio.get_running_loop()
                self._idle_timer = loop.call_later(limits.IDLE_SECONDS, lambda: loop.create_task(self._stop(idle)))

    async def _started(self) -> Browser:
        if self._running and not self._running[1].is_connected():
            await self._stop(self._running[1])
        async with self._changing:
            if not self._running and time.monotonic() >= self._no_start_before:
                self._running = await _launch()
                self._no_start_before = 0 if self._running else time.monotonic() + limits.IDLE_SECONDS
            if not self._running:
                raise CannotStart
            return self._running[1]

    async def _stop(self, browser: Browser) -> None:
        """Playwright kills a browser that does not close."""
        async with self._changing:
            if self._running and self._running[1] is browser:
                playwright, self._running = self._running[0], None
                await _succeeds(playwright.stop())


async def _launch() -> tuple[Playwright, Browser] | None:
    playwright = None
    try:
        playwright = await async_playwright().start()
        return playwright, await playwright.chromium.launch(
            executable_path=chromium_path(),
            args=_ARGUMENTS,
            chromium_sandbox=os.geteuid() != 0,  # it does not start as root
            env={name: value for name, value in os.environ.items() if not name.startswith("KNUGI_")},
            # A signal to stop is the worker's, which has pages in flight to finish.
            handle_sigint=False,
            handle_sigterm=False,
            timeout=2 * limits.PAGE_SECONDS * 1000,
        )
    except Exception as error:  # Playwright raises a bare Exception when its own process dies
        logger.warning("Chromium does not start: %s", error)
        if playwright:
            await _succeeds(playwright.stop())
        return None


async def _succeeds(closing: Awaitable[None]) -> bool:
    with suppress(Exception):
        await asyncio.wait_for(closing, _CLOSING_SECONDS)
        return True
    return False


browser = _SharedBrowser()
