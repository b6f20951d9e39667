"""A bakery's site, of which a test starts two and edits one."""

import json
import random
import re

from tests.support.sites import Answer, text

WORDS = ["rye", "crust", "oven", "yeast", "flour", "salt", "crumb", "butter", "proof", "knead", "dough", "seed"]
BREADS = [f"/bread/{n}" for n in range(6)]
POSTS = [f"/blog/{n}" for n in range(4)]
PATHS = ["/", "/about", "/menu", "/blog/", *BREADS, *POSTS]


def _prose(seed):
    pick = random.Random(seed)
    return "".join(f"<p>{' '.join(pick.choices(WORDS, k=40))}.</p>" for _ in range(3))


class Bakery:
    """`pages` and `files` are by path, and are read at each request. With a `folder`, all of it is in that."""

    def __init__(self, site, folder=""):
        self.site, self.folder, self.root = site, folder, site.origin + folder
        self.headers = {"Content-Type": "text/html; charset=utf-8"}
        self.robots = "User-agent: *\nDisallow: /cart\n"
        self.listed = [self.root + path for path in PATHS]
        self.pages = {path: self.page(path) for path in PATHS}
        self.files = {
            "/site.css": Answer(b"p{}", headers={"Content-Type": "text/css"}),
            "/logo.png": Answer(b"png", headers={"Content-Type": "image/png"}),
            "/terms": Answer(b"<title>Terms</title>"),
        }
        site.routes = self

    def page(self, path):
        def links(paths):
            return "".join(f'<a href="{self.folder}{to}">Go to {to}</a> ' for to in paths)

        item = {"@context": "https://schema.org", "@type": "Product", "name": path, "url": self.root + path}
        item["offers"] = {"@type": "Offer", "price": 400, "priceCurrency": "JPY"}
        data = f'<script type="application/ld+json">{json.dumps(item)}</script>' if path in BREADS else ""
        return (
            f'<!doctype html><head><title>Page {path} | Bakery</title><meta name="description" content="On {path}">'
            f'<link rel="canonical" href="{self.root}{path}"><link rel="stylesheet" href="{self.folder}/site.css">'
            f'<link rel="alternate" hreflang="en" href="{self.root}{path}"><script>load("GTM-LIVE1")</script>{data}'
            f"</head><body><nav>{links(['/', '/about', '/menu', '/blog/', '/terms', '/cart'])}</nav>"
            f'<main><h1>Page {path}</h1>{_prose(path)}<img src="{self.folder}/logo.png" alt="">'
            f"{links({'/menu': BREADS, '/blog/': POSTS}.get(path, []))}</main></body>"
        )

    def edit(self, start, pattern, replacement):
        before = dict(self.pages)
        self.pages |= {p: re.sub(pattern, replacement, html) for p, html in before.items() if p.startswith(start)}
        assert self.pages != before

    def add_to_head(self, start, markup):
        self.edit(start, "</head>", f"{markup}</head>")

    def get(self, path, missing):
        """As a `Site` asks its routes."""
        if path == "/robots.txt":
            return self.files.get(path) or text(self.robots)
        if not path.startswith(self.folder):
            return missing
        path = path.removeprefix(self.folder)
        if path == "/sitemap.xml" and self.listed and path not in self.files:
            entries = "".join(f"<url><loc>{url}</loc></url>" for url in self.listed)
            return Answer(f"<urlset>{entries}</urlset>".encode(), headers={"Content-Type": "application/xml"})
        page = Answer(self.pages[path].encode(), headers=self.headers) if path in self.pages else missing
        return self.files.get(path, page)
