"""What a page had and has lost, or has come to say wrongly.

Each aspect of a page is compared with its last crawl. While an aspect is broken, its last sound value is remembered
and compared with instead, so that the regression lasts until it is fixed.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from knugi.audit import thresholds
from knugi.audit.placeholders import new_placeholder
from knugi.audit.records import Problem
from knugi.audit.spelling import site_of
from knugi.audit.structured.checks import StructuredData
from knugi.extract import PageFacts

Aspects = dict[str, Any]

TEXTS = ("title", "description", "h1")
OFFERS = ("prices", "merchant_listing")
# Each with its aspect. Once it is accepted, what the page has then is compared with, so that losing that is heard too.
ACCEPTED_AS_SOUND = {"price_zero": "prices", "price_jump": "prices", "tag_lost": "tags", "hreflang_lost": "hreflang"}
# Any tag may move into a tag manager, where the HTML does not show it. Google's own may also replace each other.
_TAG_MANAGERS = {"GTM", "Adobe"}
_SUCCESSORS = {"GTM": ("G", "GT"), "UA": ("G", "GT"), "G": ("GT",), "GT": ("G",), "AW": ("GT",)}


def aspects_of(facts: PageFacts, data: StructuredData, script: str) -> Aspects:
    """As plain JSON. What the page's reader did not look for is absent."""
    aspects = {
        "title": facts["title"],
        "description": facts["description"],
        "h1": next(iter(facts["h1s"]), ""),
        "canonical": facts["canonical"],
        "hreflang": sorted(facts["hreflang"]),
        "robots": facts["robots"],
        "watched": {each["name"]: [each["selector"], each["attribute"], each["value"]] for each in facts["watched"]},
        "script": script,
        "prices": data.prices,
        "merchant_listing": data.merchant_listing,
    }
    return aspects | ({"tags": facts["tags"]} if "tags" in facts else {})


def regressions(before: Aspects, after: Aspects, url: str) -> dict[str, list[Problem]]:
    """The problems of each aspect that is broken."""
    found = {
        name: list(_text(name, old, new) if name in TEXTS else _CHECKS[name](old, new, url))
        for name, old in before.items()
        if name in after and (new := after[name]) != old
    }
    return {name: problems for name, problems in found.items() if problems}


def _text(name: str, old: str, new: str) -> Iterator[Problem]:
    if placeholder := new_placeholder(old, new):
        yield Problem("placeholder", "", {"field": name, "placeholder": placeholder, "before": old, "after": new})
    elif not new.strip():
        yield Problem(f"{name}_missing", "", {})


def _canonical(old: str, new: str, url: str) -> Iterator[Problem]:
    if not new:
        yield Problem("canonical_lost", "", {"before": old})
    elif site_of(new) not in (site_of(url), site_of(old)):
        yield Problem("canonical_foreign", "", {"url": new, "before": old, "after": new})


def _hreflang(old: list[str], new: list[str], url: str) -> Iterator[Problem]:
    """A language that gives way to another was renamed."""
    if set(new) < set(old):
        yield Problem("hreflang_lost", "", {"languages": ", ".join(sorted({*old} - {*new})[:20])})


def _robots(old: list[str], new: list[str], url: str) -> Iterator[Problem]:
    for code, rules in (("became_nofollow", {"nofollow"}), ("became_nosnippet", {"nosnippet", "max-snippet:0"})):
        if rules.isdisjoint(old) and not rules.isdisjoint(new):
            yield Problem(code, "", {"before": ", ".join(old), "after": ", ".join(new)})


def _tags(old: list[str], new: list[str], url: str) -> Iterator[Problem]:
    """A tag that gives way to another kind was moved on purpose. Another id of the same kind may be staging's."""
    gained = {_kind(tag) for tag in new} - {_kind(tag) for tag in old}
    if _TAG_MANAGERS & gained:
        return
    if lost := [tag for tag in old if tag not in new and gained.isdisjoint(_SUCCESSORS.get(_kind(tag), ()))]:
        yield Problem("tag_lost", "", {"tags": ", ".join(lost), "before": ", ".join(old), "after": ", ".join(new)})


def _kind(tag: str) -> str:
    return re.split(r"[- ]", tag)[0]


def _watched(old: dict[str, list[str]], new: dict[str, list[str]], url: str) -> Iterator[Problem]:
    for name, (*selector, value) in old.items():
        if value and new.get(name) == [*selector, ""]:
            yield Problem("watch_lost", name, {"before": value})


def _script(old: str, new: str, url: str) -> Iterator[Problem]:
    if old and new:
        yield Problem("script_changed", "", {"script": new})


def _prices(old: dict[str, float], new: dict[str, float], url: str) -> Iterator[Problem]:
    for name, price in old.items():
        if price and name in new:
            values = {"before": f"{price:.15g}", "after": f"{new[name]:.15g}"}
            if not new[name]:
                yield Problem("price_zero", "", values)
            elif round(max(new[name] / price, price / new[name]), 6) >= thresholds.PRICE_FACTOR:
                yield Problem("price_jump", "", values)


def _merchant_listing(old: bool, new: bool, url: str) -> Iterator[Problem]:
    if old:
        yield Problem("merchant_listing_lost", "", {})


_CHECKS: dict[str, Callable[[Any, Any, str], Iterator[Problem]]] = {
    "canonical": _canonical,
    "hreflang": _hreflang,
    "robots": _robots,
    "tags": _tags,
    "watched": _watched,
    "script": _script,
    "prices": _prices,
    "merchant_listing": _merchant_listing,
}
