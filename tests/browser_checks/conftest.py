import re

import pytest

from knugi.rendering.installation import chromium_paths
from tests.alerts.conftest import receiver  # noqa: F401
from tests.spot_checks.conftest import clock, next_pass, no_wait_for_second_looks, one_worker, watch  # noqa: F401
from tests.support.inn import framed, prose
from tests.support.needs import need
from tests.support.sites import Answer

STYLE = "body{margin:0;font:16px sans-serif}table{background:#234;padding:1em}td a{color:#fff}.honbun{padding:1em}"
TAG = '<script src="/gtag/js?id=G-KUNUGI1234"></script>'


@pytest.fixture
def chromium():
    return need(chromium_paths(), "Chromium")[0]


class Lodge:
    """A front page and a group of rooms, with a stylesheet, a script and an analytics tag."""

    def __init__(self, site, rooms=4):
        self.site = site
        self.paths = ["/", *(f"/room/{n}" for n in range(rooms))]
        self.urls = [site.url(path) for path in self.paths]
        self.restore()

    def restore(self):
        head = '<meta name="viewport" content="width=device-width"><link rel="stylesheet" href="/site.css">'
        for path in self.paths:
            page = "<!doctype html>" + framed(f"客室{path}", prose(path), head)
            self.site.routes[path] = Answer(
                page.replace("</body>", '<script src="/app.1a.js"></script></body>').encode()
            )
        self.file("/site.css", STYLE)
        self.file("/app.1a.js", "void 0")
        self.file("/gtag/js?id=G-KUNUGI1234", "void 0")

    def file(self, path, body, **headers):
        kind = {"Content-Type": "text/css" if path.endswith(".css") else "text/javascript"}
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.site.routes[path] = Answer(body.encode(), headers=kind | named)

    def edit(self, old, new, where="/"):
        for path in self.paths:
            if re.match(where, path):
                page = self.site.routes[path]
                assert old.encode() in page.body
                page.body = page.body.replace(old.encode(), new.encode())

    def add(self, html, where="/"):
        self.edit("</body>", f"{html}</body>", where)

    def policy(self, value, name="Content-Security-Policy"):
        for path in self.paths:
            self.site.routes[path].headers[name] = value


@pytest.fixture
def lodge(site):
    return Lodge(site)
