"""Reading all that a page points at: other pages, images, stylesheets, scripts, and its canonical and languages."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from turbohtml import Element

from knugi.extract.dom import Dom
from knugi.extract.facts import PageFacts
from knugi.extract.link_list import CANONICAL, HREFLANG, IMAGE, LINK, SCRIPT, STYLESHEET
from knugi.extract.text import MAX_URL, tidy, web_address
from knugi.messages import Refusal
from knugi.net.urls import normalise, origin_of

# Of each kind. A page's further links are not read.
MAX_LINKS = 3000
MAX_ANCHOR_TEXT = 100

# An address as it is written, its text, and whether it is nofollow.
_Found = tuple[str, str, bool]

_SOURCES = ("src", "data-src", "data-lazy-src", "data-original", "data-lazy")
_SOURCE_SETS = ("srcset", "data-srcset", "data-lazy-srcset")
# An address may hold commas, as in /w_640,q_80/a.png. Only those at its end, or after its width, part candidates.
# Only ASCII white space ends one: a Japanese file's name may hold a full-width space.
_CANDIDATE = re.compile(r"[ \t\n\r\f,]*+([^ \t\n\r\f]++)(?:(?<=,)|[^,]*+)")
# Any other type is data, or a script that waits for consent.
_RUNNING_TYPE = re.compile(r"\s*(module|(text|application)/(x-)?(java|ecma)script)?\s*(;|$)", re.I)
# A script fills these in: a template's placeholder, and the mail address that Cloudflare hides.
_UNFINISHED = re.compile(r"\{\{|\$\{|<%|/cdn-cgi/l/email-protection")
# Most links need no parser, as all before their fragment is in its normal form already: no dot segment or port, a host
# name in lower case, and only such escapes as `normalise` keeps. The bound keeps them below the longest URL.
_HOST = r"//(?:(?!xn--)[a-z0-9-]{1,40}+\.){1,5}[a-z]{2,20}+"
_ESCAPE = r"%(?:[89A-F][0-9A-F]|2[0-9A-CF]|3[A-F]|40|5[B-E]|60|7[B-D])"
# A class without `\w` is matched by a table, which is quicker.
_IN_PATH = "-A-Za-z0-9_.~,:;=@()+&!*"
_QUERY = rf"\?[{_IN_PATH}/?]*+(?:{_ESCAPE}[{_IN_PATH}/?]*+)*"
_PATH = rf"(?=/(?!/).{{,1500}}+\Z)(?:(?:/(?!\.|cdn-cgi/)|{_ESCAPE})[{_IN_PATH}]*+)+(?:{_QUERY})?(?=\Z|#[^{{<]*+\Z)"
_PLAIN = re.compile(f"(?P<path>{_PATH})|(?P<url>https?:{_HOST}{_PATH})|(?P<host>{_HOST}{_PATH})", re.S)
_FROM_THE_ROOT = ("/", "http://", "https://")
_NOTHING_TO_FETCH = ("#", "javascript:", "data:", "mailto:", "tel:")


def read_links(dom: Dom | None, base: str, encoding: str, facts: PageFacts) -> list[tuple[str, str, str, bool]]:
    """What pages share comes first, so that their blocks are alike. `dom` is None for an answer that is not HTML."""
    found: dict[str, Iterable[_Found]] = {}
    if dom:
        if modules := dom.select_html("link[rel~=modulepreload i][href]"):
            facts["preloads_modules"] = True
        found = {
            STYLESHEET: _stylesheets(dom),
            SCRIPT: _scripts(dom, modules),
            LINK: _anchors(dom),
            IMAGE: _images(dom),
        }
    found[HREFLANG] = ((url, name, False) for name, urls in facts["hreflang"].items() for url in urls)
    found[CANONICAL] = ((url, "", False) for url in facts["canonicals"])
    origin = origin_of(_address(base, "/", encoding))
    # What a plain reference leaves out, by the group that it matches.
    omitted: dict[str | None, str] = {"path": origin, "host": origin.partition("//")[0], "url": ""}

    def address(reference: str) -> str:
        """Those that do not depend on the page share a cache."""
        if len(reference) > 3 * MAX_URL or reference.startswith(_NOTHING_TO_FETCH):
            return ""
        return _address(origin if origin and reference.startswith(_FROM_THE_ROOT) else base, reference, encoding)

    links: list[tuple[str, str, str, bool]] = []
    for kind, references in found.items():
        distinct = {
            (kind, url, text, nofollow): None
            for to, text, nofollow in references
            if (url := omitted[plain.lastgroup] + plain[0] if origin and (plain := _PLAIN.match(to)) else address(to))
        }
        links += islice(distinct, MAX_LINKS)
    return links


@lru_cache(maxsize=4096)
def _address(base: str, reference: str, encoding: str) -> str:
    """Empty for what names nothing to fetch, such as a place in the page itself."""
    if reference.strip()[:1] in ("", "#") or _UNFINISHED.search(reference):
        return ""
    try:
        return normalise(reference, base) if reference.isascii() else normalise(web_address(base, reference, encoding))
    except Refusal:
        return ""


def _stylesheets(dom: Dom) -> Iterator[_Found]:
    for sheet in dom.select_html("link[rel~=stylesheet i][href], link[rel~=preload i][as=style i][onload][href]"):
        yield sheet.attr("href") or "", "", False


def _scripts(dom: Dom, modules: Iterable[Element]) -> Iterator[_Found]:
    for script in dom.select_html("script[src]"):
        running = _RUNNING_TYPE.match(script.attr("type") or "")
        # No browser of today asks for a classic script that says nomodule.
        if running and (script.attr("nomodule") is None or (running[1] or "").lower() == "module"):
            yield script.attr("src") or "", "", False
    for module in modules:
        yield module.attr("href") or "", "", False


def _anchors(dom: Dom) -> Iterator[_Found]:
    # A selector for one tag is answered from an index, while one for several walks the whole page.
    for anchor in dom.select("a[href]") + dom.select("area[href]"):
        relation = anchor.attr("rel")
        nofollow = relation is not None and "nofollow" in relation.lower()
        yield anchor.attr("href") or "", _line(anchor.text) or _label(anchor), nofollow
    for frame in dom.select("frame[src]"):
        yield frame.attr("src") or "", "", False


def _label(anchor: Element) -> str:
    """Of a link without text."""
    pictured = anchor.select_one("img[alt]") or anchor
    return _line(pictured.attr("alt") or anchor.attr("aria-label") or anchor.attr("title") or "")


def _images(dom: Dom) -> Iterator[_Found]:
    for image in dom.select("picture > source") + dom.select("img"):
        text = _line(image.attr("alt") or "")
        for name in image.attrs:
            if name in _SOURCES:
                value = image.attr(name) or ""
                if name == "src" or "/" in value or "." in value:  # some libraries write data-lazy="true"
                    yield value, text, False
            elif name in _SOURCE_SETS:
                for candidate in _CANDIDATE.findall((image.attr(name) or "").rstrip(" \t\n\r\f,")):
                    yield candidate.rstrip(","), text, False


def _line(text: str) -> str:
    text = text.strip()
    if text.isprintable() and "  " not in text:
        return text[:MAX_ANCHOR_TEXT]
    text = " ".join(text.split())[:MAX_ANCHOR_TEXT]
    return text if text.isprintable() else tidy(text)
