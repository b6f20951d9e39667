"""One running Chromium: without a network, within a limit on memory, and with its files in one folder.

When Knugi is root, Chromium runs as the user `nobody`.

Playwright and Chromium are attached by pipes, and both end when those close. So neither outlives this process.
"""

import asyncio
import fcntl
import logging
import os
import pwd
import re
import shutil
import stat
import sys
import tempfile
from collections.abc import Awaitable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from playwright.async_api import Browser, CDPSession, Error, Playwright, async_playwright

from knugi.rendering import limits
from knugi.rendering.installation import chromium_paths

logger = logging.getLogger(__name__)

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
_FOLDER_PREFIX = "knugi-browser-"
_MEMORY_CHECK_SECONDS = 0.2
_NO_SANDBOX = re.compile("sandboxing failed|No usable sandbox|Failed to move to new namespace")
_UNPRIVILEGED = Path(__file__).with_name("unprivileged.sh")
# How the variables begin that another user's browser gets. Root's others may hold secrets.
_HARMLESS_VARIABLES = ("PATH", "LANG", "LC_", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_")


class Chromium:
    browser: Browser
    _session: CDPSession

    def __init__(self) -> None:
        self.path, self.has_sandbox = "", True
        self.kills = 0  # of processes that took too much memory
        self._playwright: Playwright | None = None
        self._folder: _Folder | None = None

    async def start(self) -> bool:
        """Try each installed browser until one starts. The log says why the others did not.

        Containers seldom allow the sandbox. Only a browser that is another user than Knugi's may do without it.
        """
        for self.path in chromium_paths():
            for self.has_sandbox in (True, False):
                try:
                    await self._launch()
                    return True
                except Exception as error:  # Playwright raises a bare Exception when its own process dies
                    logger.warning("%s does not start: %s", self.path, error)
                    await self.stop()
                    if not (_is_root() and _NO_SANDBOX.search(str(error))):
                        break
        return False

    async def _launch(self) -> None:
        self._folder = _Folder()
        self._playwright = await async_playwright().start()
        # Only this way of launching lets the caller place the profile. Pages get contexts of their own.
        context = await self._playwright.chromium.launch_persistent_context(
            self._folder.path / "profile",
            artifacts_dir=self._folder.path / "artifacts",
            executable_path=_UNPRIVILEGED if _is_root() else self.path,
            args=_ARGUMENTS,
            chromium_sandbox=self.has_sandbox,
            env={**_environment(self.path, self._folder.path)},
            # A signal to stop is the worker's, which has pages in flight to finish.
            handle_sigint=False,
            handle_sigterm=False,
            timeout=2 * limits.PAGE_SECONDS * 1000,
        )
        assert context.browser
        self.browser = context.browser
        self._session = await self.browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._refuse)
        await self._session.send("Fetch.enable")

    async def _refuse(self, event: dict[str, Any]) -> None:
        """A tab's router sees its requests first. Those of new windows and shared workers come here."""
        with suppress(Error):
            await self._session.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"})

    async def watch_memory(self) -> None:
        """Kill each process that grows too large, until cancelled. The scripts' heap leaves out typed arrays."""
        with suppress(Error):
            while True:
                await asyncio.sleep(_MEMORY_CHECK_SECONDS)
                for each in (await self._session.send("SystemInfo.getProcessInfo"))["processInfo"]:
                    with suppress(psutil.Error):
                        process = psutil.Process(each["id"])
                        is_too_large = process.memory_info().rss > limits.PROCESS_MEGABYTES * 2**20
                        # A browser in a container has its own process ids, which here are other programs'.
                        if is_too_large and psutil.Process() in process.parents():
                            self.kills += 1
                            process.kill()

    async def stop(self) -> None:
        """Playwright kills a browser that does not close."""
        if self._playwright:
            await succeeds(self._playwright.stop())
        if self._folder:
            self._folder.remove()
        self._playwright = self._folder = None


class _Folder:
    """A temporary folder, locked while its process lives. Making one removes those that dead processes have left."""

    def __init__(self) -> None:
        # A folder is locked before it gets a profile.
        place = _temporary_folder()
        for profile in place.glob(f"{_FOLDER_PREFIX}*/profile"):
            with suppress(OSError):
                if profile.parent.lstat().st_uid == os.geteuid():
                    os.close(_lock(profile.parent))
                    _remove(profile.parent)
        self.path = Path(tempfile.mkdtemp(prefix=_FOLDER_PREFIX, dir=place))
        self._descriptor = _lock(self.path)
        if _is_root():
            self.path.chmod(0o711)
            (self.path / "profile").mkdir(0o700)
            os.chown(self.path / "profile", *_nobody())

    def remove(self) -> None:
        _remove(self.path)
        os.close(self._descriptor)


def _is_root() -> bool:
    return os.geteuid() == 0


def _nobody() -> tuple[int, int]:
    """The ids of that user and its group. Small containers have no entry for it."""
    with suppress(KeyError):
        user = pwd.getpwnam("nobody")
        return user.pw_uid, user.pw_gid
    return 65534, 65534


def _environment(program: str, folder: Path) -> dict[str, str]:
    if not _is_root():
        return {name: value for name, value in os.environ.items() if not name.startswith("KNUGI_")}
    uid, gid = map(str, _nobody())
    return {
        **{name: value for name, value in os.environ.items() if name.startswith(_HARMLESS_VARIABLES)},
        **dict.fromkeys(("HOME", "TMPDIR"), str(folder / "profile")),
        "BROWSER_PYTHON": sys.executable,
        "BROWSER_PROGRAM": program,
        "BROWSER_UID": uid,
        "BROWSER_GID": gid,
    }


def _temporary_folder() -> Path:
    """Root's own may be closed to other users."""
    folder = Path(tempfile.gettempdir()).resolve()
    is_closed = _is_root() and not all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents))
    return Path("/tmp") if is_closed else folder


def _lock(folder: Path) -> int:
    """The descriptor that holds the lock. Raises `OSError` when another has it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(folder: Path) -> None:
    """Chromium keeps a socket in a temporary folder of its own, to which its profile links.

    Root follows no link that another user has made, and has the browser keep that folder within this one.
    """
    if not _is_root():
        with suppress(OSError):
            beside = (folder / "profile/SingletonSocket").readlink().parent
            for file in beside.glob("Singleton*"):
                file.unlink()
            beside.rmdir()
    shutil.rmtree(folder, ignore_errors=True)


async def succeeds(closing: Awaitable[None]) -> bool:
    with suppress(Exception):
        await asyncio.wait_for(closing, _CLOSING_SECONDS)
        return True
    return False
