"""The console in a real Chromium. Import the `console` fixture into a conftest.py."""

import shutil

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


@pytest.fixture
def console(live_server, transactional_db, monkeypatch):
    chromium = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    # Playwright keeps an event loop on this thread, which makes Django take the test for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_WITHOUT_WINDOW)
        made = Console(browser.new_page(viewport=DESKTOP), live_server.url)
        yield made
        browser.close()
        connections.close_all()
    assert made.complaints == []
