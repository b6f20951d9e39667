"""Where a page points search engines: its canonical, its other languages and a refresh."""

import re
from collections.abc import Iterable

from knugi.extract.dom import Dom, enclosing
from knugi.extract.facts import Headers, PageFacts
from knugi.extract.headers import header_links
from knugi.extract.text import MAX_NAME, MAX_URL, resolve, tidy, web_address

MAX_CANONICALS = 10
MAX_HREFLANG = 300
# A longer wait is a session's time-out, not a redirect.
MAX_REFRESH_SECONDS = 30

# Google does not use a canonical that has one of these attributes.
_QUALIFIERS = ("hreflang", "lang", "media", "type")
_REFRESH = re.compile(r"""\s*+(\d{1,9})[\d.]*+[\s;,]++(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.S)


class Links:
    """Gathers the links of the head and of the Link headers, which mean the same."""

    def __init__(self) -> None:
        self.canonicals: dict[str, None] = {}
        self.alternates: set[tuple[str, str]] = set()
        self.misplaced = ""
        self.misplaced_alternate = ""
        self.invalid = ""

    def read_page(self, dom: Dom, base: str, encoding: str) -> None:
        for element in dom.select_html("link[rel~=canonical i], link[rel~=alternate i][hreflang]"):
            link = {name: element.attr(name) or "" for name in ("rel", "href", *_QUALIFIERS)}
            if enclosing(element, "head"):
                self._add(link, base, encoding)
            elif "canonical" in link["rel"].lower().split():
                self.misplaced = self.misplaced or web_address(base, link["href"], encoding)
            elif link["href"].strip():
                self.misplaced_alternate = self.misplaced_alternate or web_address(base, link["href"], encoding)

    def read_headers(self, headers: Headers, url: str) -> None:
        for link in header_links(headers):
            self._add(link, url, "utf-8")

    def _add(self, link: dict[str, str], base: str, encoding: str) -> None:
        relations, href = link.get("rel", "").lower().split(), link["href"]
        if not href.strip():
            return
        if "canonical" in relations and not any(link.get(name) for name in _QUALIFIERS):
            if address := web_address(base, href, encoding):
                self.canonicals[address] = None
            else:
                self.invalid = self.invalid or tidy(href)
        if "alternate" in relations and (language := tidy(link.get("hreflang", "").lower(), MAX_NAME)):
            self.alternates.add((language, web_address(base, href, encoding) or tidy(href)))

    def write(self, facts: PageFacts) -> None:
        facts["canonicals"] = list(self.canonicals)[:MAX_CANONICALS]
        facts["canonical"] = next(iter(self.canonicals), "")
        facts["canonical_misplaced"] = self.misplaced
        facts["canonical_invalid"] = self.invalid
        if self.misplaced_alternate:
            facts["hreflang_misplaced"] = self.misplaced_alternate
        for language, address in sorted(self.alternates)[:MAX_HREFLANG]:
            facts["hreflang"].setdefault(language, []).append(address)
        if len(self.canonicals) > MAX_CANONICALS:
            facts["cut"].append("canonicals")
        if len(self.alternates) > MAX_HREFLANG:
            facts["cut"].append("hreflang")


def declared_base(dom: Dom, url: str) -> str:
    """The address against which <base> has the page's links resolved, or "" without that element."""
    bases = dom.select_html("base[href]")
    if not bases:
        return ""
    base = resolve(url, bases[0].attr("href") or "")[:MAX_URL]
    return url if not base or base.startswith(("javascript:", "data:")) else base


def refresh_target(instructions: Iterable[str], url: str, base: str) -> str:
    """The other page to which a refresh soon leads, or ""."""
    for instruction in instructions:
        if (match := _REFRESH.match(instruction)) and int(match[1]) <= MAX_REFRESH_SECONDS:
            reference = match[2] or match[3] or match[4]
            if reference and (target := web_address(base, reference)) != url:
                return target
    return ""
