"""The console in a real Chromium. Import the `console` fixture into a conftest.py."""

import shutil
from contextlib import ExitStack

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client
from playwright.sync_api import sync_playwright

from knugi.rendering.chromium import _DISABLED_FEATURES
from tests.support.needs import need

DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 390, "height": 800}
# The parts of a window that nobody sees take longer to start than a short test does.
_WITHOUT_WINDOW = ["--disable-gpu", f"--disable-features={_DISABLED_FEATURES}"]


class Console:
    """`page` is Playwright's. `complaints` are script errors and breaches of the Content-Security-Policy."""

    def __init__(self, page, origin):
        self.page = page
        self.origin = origin
        self.complaints = []
        page.set_default_timeout(20_000)
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and self.complaints.append(line.text))

    def log_in(self, user):
        client = Client()
        client.force_login(user)
        self._set_cookie(settings.SESSION_COOKIE_NAME, client.session.session_key)

    def speak(self, language):
        self._set_cookie(settings.LANGUAGE_COOKIE_NAME, language)

    def open(self, path):
        self.page.goto(self.origin + path)
        return self.page

    def screenshot(self, file, *, phone=False, dark=False):
        self.page.set_viewport_size(PHONE if phone else DESKTOP)
        self.page.emulate_media(color_scheme="dark" if dark else "light")
        self.page.screenshot(path=file, full_page=True)

    def _set_cookie(self, name, value):
        self.page.context.add_cookies([{"name": name, "value": value, "url": self.origin}])


class Chromium:
    """It is started when first needed. Close it before a test of another kind, since it keeps an event loop running."""

    def __init__(self):
        self._browser = None
        self._stack = ExitStack()

    def new_page(self):
        """In a context of its own."""
        if not self._browser:
            path = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
            # That loop makes Django take the tests for async code, and give them other connections.
            self._stack.enter_context(pytest.MonkeyPatch.context()).setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
            playwright = self._stack.enter_context(sync_playwright())
            self._stack.callback(connections.close_all)
            self._browser = self._stack.enter_context(
                playwright.chromium.launch(executable_path=path, args=_WITHOUT_WINDOW)
            )
        return self._browser.new_page(viewport=DESKTOP)

    def close(self):
        self._browser = None
        self._stack.close()


chromium = Chromium()


@pytest.fixture
def console(live_server, transactional_db):
    made = Console(chromium.new_page(), live_server.url)
    yield made
    made.page.context.close()
    assert made.complaints == []
