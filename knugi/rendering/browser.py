"""The process's one browser. It starts on first use, and Playwright drives it from a thread of its own."""

import asyncio
import atexit
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from playwright.async_api import BrowserContext

from knugi.rendering import limits
from knugi.rendering.chromium import Chromium, succeeds
from knugi.rendering.installation import CannotStart

T = TypeVar("T")


class OutOfMemory(Exception):
    """The job failed after one of the browser's processes was killed for its size."""


class _SharedBrowser:
    def __init__(self) -> None:
        self.path, self.has_sandbox = "", False  # of the program that last started
        self._tabs = threading.Semaphore(limits.TABS)
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._changing = asyncio.Lock()
        self._running: Chromium | None = None
        self._no_start_before = 0.0
        self._users = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    def run(self, job: Callable[[BrowserContext], Awaitable[T]], **options: Any) -> T:
        """Wait for a free tab, and do the job in a new context with these options. Any thread may call this."""
        with self._lock:
            if not self._loop:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="browser", daemon=True).start()
                atexit.register(self.close)
        with self._tabs:
            return asyncio.run_coroutine_threadsafe(self._run(job, options), self._loop).result()

    def close(self) -> None:
        """Stop the browser and remove its files. The next job starts another."""
        if self._loop and self._running:
            asyncio.run_coroutine_threadsafe(self._stop(self._running), self._loop).result()

    async def _run(self, job: Callable[[BrowserContext], Awaitable[T]], options: dict[str, Any]) -> T:
        self._users += 1
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            return await self._run_in(await self._started(), job, options)
        finally:
            self._users -= 1
            if not self._users and self._running:
                idle, loop = self._running, asyncio.get_running_loop()
                self._idle_timer = loop.call_later(limits.IDLE_SECONDS, lambda: loop.create_task(self._stop(idle)))

    async def _run_in(
        self, chromium: Chromium, job: Callable[[BrowserContext], Awaitable[T]], options: dict[str, Any]
    ) -> T:
        context, kills = None, chromium.kills
        watching = asyncio.create_task(chromium.watch_memory())
        try:
            async with asyncio.timeout(limits.PAGE_SECONDS):
                context = await chromium.browser.new_context(**options)
                return await job(context)
        except Exception as error:  # Playwright raises a bare Exception when its own process dies
            if chromium.kills > kills:
                raise OutOfMemory from error
            raise
        finally:
            watching.cancel()
            if not (context and await succeeds(context.close())):
                await self._stop(chromium)

    async def _started(self) -> Chromium:
        if self._running and not self._running.browser.is_connected():
            await self._stop(self._running)
        async with self._changing:
            if not self._running and time.monotonic() >= self._no_start_before:
                if await (chromium := Chromium()).start():
                    self._running, self.path, self.has_sandbox = chromium, chromium.path, chromium.has_sandbox
                else:
                    self._no_start_before = time.monotonic() + limits.IDLE_SECONDS
            if not self._running:
                raise CannotStart
            return self._running

    async def _stop(self, chromium: Chromium) -> None:
        async with self._changing:
            if self._running is chromium:
                self._running = None
                await chromium.stop()


browser = _SharedBrowser()
