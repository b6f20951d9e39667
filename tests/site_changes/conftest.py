import re
from datetime import datetime, timedelta

import pytest
import time_machine

from knugi import api
from knugi.models import Notice
from knugi.site_changes.reading import in_words
from tests.admin.conftest import boss, member  # noqa: F401
from tests.support.browser import console  # noqa: F401
from tests.support.inn import prose
from tests.support.sites import Answer, html, redirect

ITEMS = [f"/item/{n}" for n in range(8)]
GUIDES = [f"/guide/{n}" for n in range(6)]
FORM = '<form method="post" action="/cart"><button>Buy</button></form>'


class Store:
    """A front page, eight items and six guides in a sitemap, and their product, which is due every day."""

    def __init__(self, site, traveller):
        self.site, self.traveller, self.html = site, traveller, {}
        for path in ("/", *ITEMS, *GUIDES):
            self.add(path)

    def add(self, path):
        body = f"<main><h1>Name of {path}</h1>{prose(path)}{FORM if path in ITEMS else ''}</main>"
        self.html[path] = html(f"Title of {path}", f'<meta name="description" content="On {path}">', body).body.decode()

    def edit(self, paths, pattern, replacement):
        for path in paths:
            self.html[path], count = re.subn(pattern, replacement, self.html[path])
            assert count

    def remove(self, path):
        del self.site.routes[path]
        return self.html.pop(path)

    def move(self, path, new):
        self.html[new] = self.remove(path)
        self.site.routes[path] = redirect(new, 301)

    def publish(self):
        self.site.routes |= {path: Answer(page.encode()) for path, page in self.html.items()}
        entries = "".join(f"<url><loc>{self.site.url(path)}</loc></url>" for path in self.html)
        self.site.routes["/sitemap.xml"] = Answer(
            f"<urlset>{entries}</urlset>".encode(), headers={"Content-Type": "application/xml"}
        )

    def next_pass(self, hours=24):
        self.publish()
        self.traveller.shift(timedelta(hours=hours))
        api.run_pass()

    def crawl(self, paths=None):
        self.publish()
        api.crawl(self.product, paths and map(self.site.url, paths))

    def said(self):
        """The lines of each site change, the oldest first."""
        return [list(map(str, each.lines)) for each in in_words(self.product.site_changes.order_by("seen_at"))]


@pytest.fixture
def store(site, make_product, monkeypatch):
    monkeypatch.setattr("knugi.audit.thresholds.SECOND_LOOK_SECONDS", 0)
    with time_machine.travel(datetime.fromisoformat("2030-06-02T03:00+09:00")) as traveller:
        store = Store(site, traveller)
        store.publish()
        store.product = make_product("store", address=site.origin, check_links="none")
        api.set_cap(0)
        api.import_urls(store.product, site.url("/sitemap.xml"), keep=True)
        store.next_pass()
        yield store
    assert [each for each in Notice.objects.values() if "fault:" in str(each)] == []
