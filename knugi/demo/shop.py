"""Serving the sample shop on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from django.template.loader import render_to_string

from knugi.demo.catalogue import ENTRIES, LANGUAGES, SHOP
from knugi.demo.folder import SHOP_HOST
from knugi.demo.pages import build


class Shop(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__((SHOP_HOST, 0), _Handler)
        self.origin = f"http://{SHOP_HOST}:{self.server_port}"
        self.pages = build(self.origin)

    def answer(self, path: str) -> tuple[int, str, str]:
        """The status, the media type and the body."""
        if path == "/robots.txt":
            return 200, "text/plain", f"User-agent: *\nDisallow: /cart/\n\nSitemap: {self.origin}/sitemap.xml\n"
        if path == "/photo.svg":
            return 200, "image/svg+xml", '<svg xmlns="http://www.w3.org/2000/svg"><circle cx="9" cy="9" r="9"/></svg>'
        if path == "/sitemap.xml":
            urls = [self.origin + each for each in self.pages]
            return 200, "application/xml", render_to_string("knugi/demo/sitemap.xml", {"urls": urls})
        page = self.pages.get("/ja/" if path == "/" else path)
        if page is None or page.status != 200:
            return page.status if page else 404, "text/plain", "Not found\n"
        language, here = page.language, page.entry.path
        context = {
            "page": page,
            "shop": SHOP[language],
            "name": page.entry.name[language],
            "about": page.entry.about[language],
            "languages": LANGUAGES,
            "links": [(each.path, each.name[language]) for each in ENTRIES if _parent(each.path) == here],
        }
        return 200, "text/html", render_to_string("knugi/demo/page.html", context)


def _parent(path: str) -> str | None:
    return path[: path.rfind("/", 0, -1) + 1] if path else None


class _Handler(BaseHTTPRequestHandler):
    server: Shop

    def do_GET(self) -> None:
        status, media_type, text = self.server.answer(self.path.partition("?")[0])
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args: Any) -> None:
        """The terminal is for the console's address."""


@contextmanager
def open_shop() -> Iterator[Shop]:
    with Shop() as shop:
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        try:
            yield shop
        finally:
            shop.shutdown()
