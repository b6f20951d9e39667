"""Whether this machine can render."""

import shutil
from importlib.util import find_spec

from django.conf import settings

from knugi.messages import Message

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
CANNOT_START = Message("Chromium does not start. The server’s log says why; its sandbox needs user namespaces.")


def chromium_path() -> str | None:
    names = [settings.KNUGI_CHROMIUM] if settings.KNUGI_CHROMIUM else _NAMES
    return next(filter(None, map(shutil.which, names)), None)


def what_to_install() -> Message | None:
    if not find_spec("playwright"):
        return Message("Rendering needs Playwright: install Knugi with the extra “render”.")
    if chromium_path():
        return None
    if settings.KNUGI_CHROMIUM:
        return Message("KNUGI_CHROMIUM names no program. Install Chromium, and give its path there.")
    return Message("Rendering needs Chromium: install it (apt install chromium), or give its path in KNUGI_CHROMIUM.")
