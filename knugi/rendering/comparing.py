"""Reading a rendered page beside its HTML as sent. Pure functions, which run in the reader's process."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from knugi.audit import thresholds
from knugi.audit.changes import fact_changes
from knugi.audit.spelling import site_of
from knugi.extract import Headers, PageFacts, Watch
from knugi.extract.link_list import LINK
from knugi.extract.page import read_page
from knugi.extract.reading import BodyText, Reading
from knugi.extract.text import web_address

# Each part that matters, by the name of its changes. Any other change is one of structured data.
_PARTS = ("title", "description", "h1", "canonical", "robots", "refresh", "hreflang", "watch")


class ScriptEffects(NamedTuple):
    rendered: Reading
    differences: list[str]  # the parts that matter and differ: those above, "structured", "text" and "links"
    sides: dict[str, list[Any]]  # each part in short, as sent and as rendered


def compare(
    url: str, headers: Headers, sent: Reading, html: str, leads_to: str, watched: Sequence[Watch]
) -> ScriptEffects:
    own_headers = [*headers, ("Content-Type", "text/html; charset=utf-8")]
    rendered = read_page(url, own_headers, html.encode(errors="replace"), watched, is_rendered=True)
    _keep_what_was_sent(sent.facts, rendered.facts)
    if leads_to and not rendered.facts["refresh"] and (target := web_address(url, leads_to)) != url:
        rendered.facts["refresh"] = target
    assert sent.text and rendered.text
    is_empty = rendered.text.drawn_by_script and rendered.text.prose + rendered.text.linked <= thresholds.EMPTY_TEXT
    text = rendered.text._replace(drawn_by_script=is_empty and sent.text.drawn_by_script, layout=sent.text.layout)

    names = {change.field.partition(":")[0] for change in fact_changes(sent.facts, rendered.facts, url)}
    differences = {name if name in _PARTS else "structured" for name in names}
    if sent.facts["jsonld_invalid"] != rendered.facts["jsonld_invalid"]:
        differences.add("structured")
    if _is_other_text(sent.text, text):
        differences.add("text")
    links = _own_links(url, sent), _own_links(url, rendered)
    if links[0] != links[1]:
        differences.add("links")
    before, after = _in_short(sent.facts, sent.text, links[0]), _in_short(rendered.facts, text, links[1])
    sides = {name: [before[name], after[name]] for name in before}
    return ScriptEffects(rendered._replace(text=text), sorted(differences), sides)


def _keep_what_was_sent(sent: PageFacts, rendered: PageFacts) -> None:
    """Google does not render a page that is sent with noindex, and its limit on length is on what is sent."""
    if sent["noindex"]:
        rendered["noindex"], rendered["robots"] = True, sorted({*rendered["robots"], "noindex"})
    rendered["tags"] = sorted({*sent.get("tags", []), *rendered.get("tags", [])})
    # Advertisements bring other hosts at every visit.
    rendered["loads"] = sent.get("loads", [])
    if "too_long" in sent:
        rendered["too_long"] = True
        # The browser was given the first part only, while fields are watched in the whole page.
        drawn = {each["name"]: each for each in rendered["watched"] if each["value"]}
        rendered["watched"] = [drawn.get(each["name"], each) for each in sent["watched"] or rendered["watched"]]


def _is_other_text(sent: BodyText, rendered: BodyText) -> bool:
    """A clock or a counter is not the main text. The pieces of a long page are a sample, so both measures count."""
    old, new = sent.amounts(), rendered.amounts()
    replaced = min(sum(old[each] for each in old.keys() - new), sum(new[each] for each in new.keys() - old))
    changed = abs(rendered.prose - sent.prose) + replaced
    is_much = changed >= max(thresholds.EMPTY_TEXT, max(sent.prose, rendered.prose) * thresholds.SCRIPTED_SHARE)
    return is_much or sent.drawn_by_script != rendered.drawn_by_script


def _own_links(url: str, reading: Reading) -> set[str]:
    """Without queries, to which scripts add tracking parameters."""
    links = {link.url.partition("?")[0] for link in reading.links.unpack() if link.kind == LINK}
    return {link for link in links if site_of(link) == site_of(url)} - {url.partition("?")[0]}


def _in_short(facts: PageFacts, text: BodyText, links: set[str]) -> dict[str, Any]:
    return {
        "title": facts["title"],
        "description": facts["description"],
        "h1": next(iter(facts["h1s"]), ""),
        "canonical": facts["canonical"],
        "robots": ", ".join(facts["robots"]),
        "refresh": facts["refresh"],
        "hreflang": ", ".join(facts["hreflang"]),
        "structured": ", ".join(facts["schema_types"]),
        "watch": " | ".join(filter(None, (each["value"] for each in facts["watched"]))),
        "text": text.prose,
        "links": len(links),
    }
