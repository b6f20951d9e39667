"""Checks of a page's title, description, headings and links."""

from collections.abc import Iterator

from knugi.audit.hreflang import is_hreflang
from knugi.audit.records import Problem
from knugi.audit.spelling import url_meaning
from knugi.extract import PageFacts

# In columns, of which a Japanese character takes two.
MAX_TITLE_WIDTH = 70
MAX_DESCRIPTION_WIDTH = 240


def content_problems(facts: PageFacts) -> Iterator[Problem]:
    if facts["html"]:
        yield from _text_problems("title", facts["titles"], MAX_TITLE_WIDTH)
        yield from _text_problems("description", facts["descriptions"], MAX_DESCRIPTION_WIDTH)
        yield from _text_problems("h1", facts["h1s"])
    if rival := rival_canonical(facts):
        yield Problem("canonical_conflict", "", {"first": facts["canonical"], "second": rival})
    if facts["canonical_misplaced"]:
        yield Problem("canonical_misplaced", "", {"url": facts["canonical_misplaced"]})
    if facts["canonical_invalid"]:
        yield Problem("canonical_invalid", "", {"url": facts["canonical_invalid"]})
    for code, addresses in facts["hreflang"].items():
        if not is_hreflang(code):
            yield Problem("hreflang_invalid", code, {"url": addresses[0]})
    if address := facts.get("hreflang_misplaced"):
        yield Problem("hreflang_misplaced", "", {"url": address})
    if facts.get("too_long"):
        yield Problem("html_too_long", "", {})
    for flaw in facts.get("jsonld_ignored", []):
        yield Problem(f"jsonld_{flaw['reason']}", flaw["key"], {"block": flaw["block"]})
    if facts["jsonld_errors"]:
        yield Problem("jsonld_invalid", "", dict(facts["jsonld_errors"][0]))
    if "watched" in facts["cut"]:
        yield Problem("watch_unread", "", {})


def _text_problems(name: str, texts: list[str], max_width: int | None = None) -> Iterator[Problem]:
    if not any(text.strip() for text in texts):
        yield Problem(f"{name}_missing", "", {})
        return
    if len(texts) > 1:
        yield Problem(f"{name}_repeated", "", {"first": texts[0], "second": texts[1]})
    if max_width and len(texts[0]) * 2 > max_width and (width := display_width(texts[0])) > max_width:
        yield Problem(f"{name}_long", "", {"text": texts[0], "width": width, "limit": max_width})


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth  # its tables are slow to load

    return wcswidth(text)


def rival_canonical(facts: PageFacts) -> str:
    """A second canonical that disagrees with the first, or ""."""
    others = facts["canonicals"][1:]
    return next((url for url in others if url_meaning(url) != url_meaning(facts["canonical"])), "")
