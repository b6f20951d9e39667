"""A small site with a menu, a stylesheet, a script, a shelf and items with images."""

import re

from knugi import api
from knugi.audit.codes.links import LINKS
from tests.support.sites import Answer, html

CSS = Answer(b"body{}", headers={"Content-Type": "text/css"})
SCRIPT = Answer(b"void 0", headers={"Content-Type": "text/javascript"})
PNG = Answer(b"\x89PNG", headers={"Content-Type": "image/png"})


class LinkedSite:
    def __init__(self, site, items=6):
        self.site, self.product = site, None
        shelf = "".join(f'<a href="/item/{n}">Item {n}</a>' for n in range(items))
        bodies = {"/": "", "/about": '<a href="/map.pdf">Map</a>', "/shelf": shelf}
        bodies |= {f"/item/{n}": f'<img src="/img/{n}.png" alt="Item {n}">' for n in range(items)}
        head = '<link rel="stylesheet" href="/a/site.css"><script src="/a/app.js"></script>'
        menu = '<a href="/">Home</a><a href="/shelf">Shelf</a><a href="/about">About us</a>'
        self._pages = {
            path: html(path, head, f"{menu}<h1>{path}</h1><p>{f'All about {path}. ' * 20}</p>{body}")
            for path, body in bodies.items()
        }
        self._files = {"/a/site.css": CSS, "/a/app.js": SCRIPT, "/map.pdf": PNG}
        self._files |= {f"/img/{n}.png": PNG for n in range(items)}
        self.urls = [site.url(path) for path in bodies]
        self.restore()

    def restore(self):
        self.site.routes = self._pages | self._files

    def edit(self, paths, pattern, replacement):
        for path in filter(re.compile(paths).match, self._pages):
            self.site.routes[path] = Answer(re.sub(pattern, replacement, self.site.routes[path].body.decode()).encode())

    def asked(self):
        """The paths that were asked for, other than its pages."""
        return [hit.path for hit in self.site.hits() if hit.path not in self._pages]

    def findings(self):
        return self.product.findings.lasting().filter(code__in=LINKS)

    def found(self):
        """By code, the severity and the addresses of the findings about links."""
        found = {}
        for each in self.findings():
            found.setdefault((each.code, each.severity), set()).add(each.url.removeprefix(self.site.origin))
        return found

    def crawl(self, *paths):
        assert api.crawl(self.product, [self.site.url(path) for path in paths] or None).state == "succeeded"
        return self.found()

    def news(self):
        """The codes of the errors that an alert would tell as new."""
        return set(
            self.findings().open_errors().filter(alerting=0, from_first_crawl=False).values_list("code", flat=True)
        )
