"""A blog whose sitemap lists its posts, and leaves out its categories, tags and pagination."""

import random

from tests.sources.helpers import import_urls, paths, sitemap
from tests.support.sites import html

NOINDEX = '<meta name="robots" content="noindex">'
WORDS = ["rice", "miso", "broth", "noodle", "ginger", "sesame", "tofu", "radish", "plum", "barley", "pepper", "onion"]


def page(name, *targets, head=""):
    prose = " ".join(random.Random(name).choices(WORDS, k=40))
    anchors = "".join(f'<li><a href="{target}">{target}</a></li>' for target in ("/", *targets))
    return html(name, head, f"<h1>{name}</h1><p>{prose}</p><ul>{anchors}</ul>")


class Endless(dict):
    """Routes that also answer, by a function of the path, whatever starts in a certain way."""

    def __init__(self, routes, start, answer):
        super().__init__(routes)
        self._start, self._answer = start, answer

    def get(self, path, default):
        return self._answer(path) if path.startswith(self._start) else super().get(path, default)


class Blog:
    MENU = ("/cat/a", "/cat/b", "/cat/c", "/page/2")
    POSTS = tuple(f"/post/{number}" for number in range(4))
    UNLISTED = (*MENU, "/page/3", "/page/4", *(f"/tag/{number}" for number in range(4)))

    def __init__(self, site, make_product, **values):
        self.site = site
        site.routes = {path: page(path, path.replace("post", "tag")) for path in self.POSTS}
        site.routes |= {path: page(path) for path in self.UNLISTED}
        site.routes |= {"/page/2": page("2", "/page/3"), "/page/3": page("3", "/page/2", "/page/4")}
        site.routes["/page/4"] = page("4", "/page/3")
        self.link_from_front()
        self.list()
        self.product = make_product(**{"address": site.url("/"), "discover": True} | values)
        import_urls("shop", site.url("/sitemap.xml"), "--keep")

    def link_from_front(self, *targets):
        self.site.routes["/"] = page("Home", *self.MENU, *self.POSTS, *targets)

    def list(self, *further):
        self.site.routes["/sitemap.xml"] = sitemap(self.site, "/", *self.POSTS, *further)

    def found(self):
        """Besides what it always has."""
        return sorted(set(paths(self.product, discovered=True)) - set(self.UNLISTED))

    def left_out(self):
        return {row.url.removeprefix(self.site.origin): row.reason for row in self.product.left_out.all()}

    def breaks(self):
        """Every error that it ever had, and every regression."""
        findings = self.product.findings.all()
        found = findings.filter(severity="error") | findings.exclude(last_good_at=None)
        return sorted((each.code, each.url.removeprefix(self.site.origin)) for each in found)
