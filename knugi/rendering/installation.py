"""Whether this machine can render, and with which browser."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings
from django.db.models import Q
from platformdirs import user_cache_dir

from knugi.messages import Message
from knugi.models import Product

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MAC_FOLDERS = ("/Applications", "~/Applications")
_MAC_APPS = ("Chromium", "Google Chrome")
# Within Playwright's folder. The names vary with its version and the platform.
_PLAYWRIGHTS = (
    "chromium-*/chrome-*/chrome",
    "chromium-*/chrome-*/*.app/Contents/MacOS/*",
    "chromium_headless_shell-*/chrome-*/*headless?shell",
)
# The products of which `has_browser_check` is true.
WITH_BROWSER_CHECK = Q(schedule__spot_checks=True, schedule__browser_check=True)


class CannotStart(Exception):
    """Chromium is installed, and does not run."""

    @property
    def advice(self) -> Message:
        if os.geteuid() == 0:
            return Message(
                "Chromium does not start. The server’s log says why; root starts it as the user “nobody”, who must be "
                "able to read it."
            )
        return Message("Chromium does not start. The server’s log says why; its sandbox needs user namespaces.")


def has_browser_check(product: Product) -> bool:
    return product.schedule.spot_checks and product.schedule.browser_check


def chromium_paths() -> list[str]:
    """The browsers to try, in order. A snap goes last, since it seldom starts from cron or a service."""
    if settings.KNUGI_CHROMIUM:
        names = [settings.KNUGI_CHROMIUM]
    else:
        folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_dir("ms-playwright"))
        apps = [f"{place}/{app}.app/Contents/MacOS/{app}" for place in _MAC_FOLDERS for app in _MAC_APPS]
        downloaded = [str(path) for pattern in _PLAYWRIGHTS for path in sorted(folder.glob(pattern), reverse=True)]
        names = [*_NAMES, *map(os.path.expanduser, apps), *downloaded]
    return sorted(dict.fromkeys(filter(None, map(shutil.which, names))), key=_is_snap)


def _is_snap(path: str) -> bool:
    """Ubuntu's `chromium-browser` is a script that starts the snap."""
    try:
        with Path(path).open("rb") as program:
            return "/snap/" in path or b"/snap/bin/" in program.read(4096)
    except OSError:
        return False


def what_to_install() -> Message | None:
    if not find_spec("playwright"):
        return Message("Playwright is missing: install Knugi with the extra “render”.")
    if chromium_paths():
        return None
    if settings.KNUGI_CHROMIUM:
        return Message("KNUGI_CHROMIUM names no program. Install Chromium, and give its path there.")
    return Message("Chromium is missing: install it (apt install chromium), or give its path in KNUGI_CHROMIUM.")
