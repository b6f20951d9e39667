"""Reading one answer into facts."""

import re
from collections.abc import Sequence

from turbohtml import Element

from knugi.extract import parts
from knugi.extract.analytics import analytics_tags
from knugi.extract.body_text import read_text
from knugi.extract.dom import Dom, visible_text
from knugi.extract.drafts import Budget
from knugi.extract.facts import VERSION, Headers, PageFacts, Watch
from knugi.extract.headers import GOOGLEBOT_BYTES, decode, is_html, values_of
from knugi.extract.jsonld import MAX_ERRORS, JsonLd
from knugi.extract.leaked_code import leaked_code
from knugi.extract.link_list import LINK, pack
from knugi.extract.links import Links, declared_base, refresh_target
from knugi.extract.microdata import Microdata
from knugi.extract.page_links import read_links
from knugi.extract.rdfa import Rdfa
from knugi.extract.reading import FullText, Reading
from knugi.extract.robots import AGENTS, robots_rules
from knugi.extract.text import MAX_NAME, MAX_URL, tidy
from knugi.extract.vocabulary import short_name

MAX_REPEATS = 10  # titles, descriptions and h1s
MAX_HEADINGS = 30
MAX_HEADING_TEXT = 200
MAX_SCHEMA_TYPES = 100

_SCRIPT_TAG = re.compile(r"<(/?)script\b", re.I)
_ROBOTS_METAS = ",".join(f"meta[name~={agent} i]" for agent in AGENTS)


def read_page(
    url: str, headers: Headers, body: bytes, watched: Sequence[Watch], *, is_rendered: bool = False
) -> Reading:
    """Googlebot's limit is on what it fetches, so a rendered page is read whole."""
    facts, links = _no_facts(), Links()
    base, robots_metas, refreshes = url, [], values_of(headers, "refresh")
    text, encoding, dom = "", "utf-8", None
    if is_html(headers, body):
        encoding, text = decode(headers, body, url)
        if len(body) > GOOGLEBOT_BYTES and not is_rendered:
            facts["too_long"] = True
        dom = Dom(_first_part(headers, body, url) if "too_long" in facts else text)
        if declared := declared_base(dom, url):
            base, facts["base"] = declared, tidy(declared, MAX_URL)
        facts["html"] = True
        if dom.has_shadow_trees:
            facts["shadow_trees"] = True
        _read_head(dom, facts)
        _read_headings(dom, facts)
        _read_structured_data(dom, base, facts)
        links.read_page(dom, base, encoding)
        robots_metas = _robots_metas(dom)
        refreshes += _contents(dom, "meta[http-equiv=refresh i]")
        facts["tags"] = analytics_tags(dom)
    links.read_headers(headers, url)
    links.write(facts)
    targets = read_links(dom, base, encoding, facts)
    facts["named"] = parts.read_named(dom, headers, base)
    if dom:
        facts["forms"] = parts.read_forms(dom, url, base)
        parts.read_hosts(dom, targets, url, base, facts)
    outline, wording, full_text = read_text(dom, facts) if dom else (None, {}, "")
    if dom and (left := dom.document.select_one("body")):
        _read_what_is_shown(left, full_text, [label for kind, _, label, _ in targets if kind == LINK], text, facts)
    facts["robots"] = robots_rules(robots_metas, values_of(headers, "x-robots-tag"))
    facts["noindex"] = "noindex" in facts["robots"]
    facts["refresh"] = refresh_target(refreshes, url, base)
    if watched:
        from knugi.extract.watches import read_watched

        read_watched(text, watched, facts)
    return Reading(facts, outline, wording, pack(targets), FullText.pack(full_text))


def _read_what_is_shown(body: Element, full_text: str, labels: list[str], html: str, facts: PageFacts) -> None:
    """Reading the text has left the body without its scripts and its links, whose texts are the `labels`."""
    text = "\n".join([full_text, *labels]).encode(errors="replace")
    if stock := parts.read_stock(body, text, has_form=any(form.startswith("POST") for form in facts["forms"])):
        facts["stock"] = stock
    if code := leaked_code(body, text, labels, html):
        facts["code"] = code


def _first_part(headers: Headers, body: bytes, url: str) -> str:
    """What Googlebot reads of a long page. A script that the limit cuts is left out, so as not to count as broken."""
    text = decode(headers, body[:GOOGLEBOT_BYTES], url)[1]
    last = max(_SCRIPT_TAG.finditer(text), key=re.Match.start, default=None)
    return text[: last.start()] if last and not last[1] else text


def _contents(dom: Dom, selector: str) -> list[str]:
    return [meta.attr("content") or "" for meta in dom.select(selector)]


def _robots_metas(dom: Dom) -> list[str]:
    """Google obeys one in the body too, and one in <noscript>, which it meets before it runs any script."""
    contents = _contents(dom, _ROBOTS_METAS)
    hidden = (element.text for element in dom.select("noscript"))
    if markup := "".join(text for text in hidden if any(agent in text.lower() for agent in AGENTS)):
        contents += _contents(Dom(markup), _ROBOTS_METAS)
    return contents


def _read_head(dom: Dom, facts: PageFacts) -> None:
    facts["lang"] = next((tidy(root.attr("lang") or "", MAX_NAME) for root in dom.select_html("html")), "")
    facts["titles"] = [tidy(title.text) for title in dom.select_html("title")[:MAX_REPEATS]]
    facts["title"] = next(iter(facts["titles"]), "")
    facts["descriptions"] = [tidy(text) for text in _contents(dom, "meta[name~=description i]")[:MAX_REPEATS]]
    facts["description"] = next(iter(facts["descriptions"]), "")


def _read_headings(dom: Dom, facts: PageFacts) -> None:
    if h1s := dom.select("h1"):
        texts = [tidy(visible_text(h1)) for h1 in h1s[:MAX_REPEATS]]
        facts["h1"] = texts[0]
        facts["h1s"] = [text or _alt_text(h1) for text, h1 in zip(texts, h1s, strict=False)]
    if len(h1s) > MAX_REPEATS:
        facts["cut"].append("h1s")
    facts["headings"] = [
        tidy(f"{heading.tag} {visible_text(heading)}", MAX_HEADING_TEXT)
        for heading in dom.select("h1,h2,h3,h4,h5,h6")[:MAX_HEADINGS]
    ]


def _alt_text(heading: Element) -> str:
    return tidy(" ".join(image.attr("alt") or "" for image in heading.select("img")))


def _read_structured_data(dom: Dom, base: str, facts: PageFacts) -> None:
    jsonld, budget = JsonLd(dom, base), Budget()
    readers: dict[str, JsonLd | Microdata | Rdfa] = {
        "JSON-LD": jsonld,
        "Microdata": Microdata(dom, base),
        "RDFa": Rdfa(dom, base),
    }
    types = set()
    for syntax, reader in readers.items():
        for draft in reader.drafts:
            types.update(draft.types)
            if budget.allows_more():
                item = budget.item(draft)
                item["syntax"] = syntax
                facts["items"].append(item)
    facts["schema_types"] = sorted({tidy(short_name(name), MAX_NAME) for name in types} - {""})[:MAX_SCHEMA_TYPES]
    facts["jsonld_errors"] = jsonld.errors
    facts["jsonld_invalid"] = bool(jsonld.errors)
    if jsonld.ignored:
        facts["jsonld_ignored"] = jsonld.ignored[:MAX_ERRORS]
    if budget.exceeded or any(reader.cut for reader in readers.values()):
        facts["cut"].append("items")


def _no_facts() -> PageFacts:
    return PageFacts(
        version=VERSION, html=False, base="", lang="", title="", titles=[], description="", descriptions=[],
        h1="", h1s=[], headings=[], canonical="", canonicals=[], canonical_misplaced="", canonical_invalid="",
        noindex=False, robots=[], refresh="", hreflang={}, items=[], schema_types=[],
        jsonld_invalid=False, jsonld_errors=[], watched=[], cut=[],
    )  # fmt: skip
