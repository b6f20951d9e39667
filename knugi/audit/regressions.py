"""What a page had and has lost, or has come to say wrongly.

Each aspect of a page is compared with its last crawl. While an aspect is broken, its last sound value is remembered
and compared with instead, so that the regression lasts until it is fixed.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from knugi.audit import parts, thresholds
from knugi.audit.changes import forms_of
from knugi.audit.memory import Aspects
from knugi.audit.placeholders import new_placeholder
from knugi.audit.records import Problem
from knugi.audit.spelling import site_of
from knugi.audit.structured.checks import StructuredData
from knugi.extract import PageFacts
from knugi.extract.facts import META

TEXTS = ("title", "description", "h1")
OFFERS = ("prices", "merchant_listing")
# Any tag may move into a tag manager, where the HTML does not show it.
_TAG_MANAGERS = {"GTM", "Adobe Launch"}
# The kinds of tag that do the same job, so that one may take another's place.
_ALIKE_TAGS = (
    {
        "GTM",
        "G",
        "GT",
        "Matomo",
        "Plausible",
        "Plausible script",
        "Fathom",
        "Umami",
        "GoatCounter",
        "Cloudflare",
        "Simple Analytics",
    },
    {"Clarity", "Hotjar"},
    {"AW", "GT"},
)
# Universal Analytics has counted nothing since 2024.
_DEAD_TAGS = {"UA"}


def aspects_of(facts: PageFacts, data: StructuredData, script: str, url: str) -> Aspects:
    named = facts.get("named", {})
    return {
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
        "tags": facts.get("tags", []),
        "viewport": named.get(f"{META}viewport", ""),
        "share_tags": parts.share_tags(facts),
        "ownership": named.get(f"{META}google-site-verification", ""),
        "forms": {"forms": forms_of(facts.get("forms", ()), url), "services": facts.get("form_services", [])},
        "stock": parts.stock_of(facts, data.availability),
        "code": facts.get("code", {}),
    }


class Compared(NamedTuple):
    problems: list[Problem]
    # What to compare with next time, or None when that is the new value.
    sound: Any
    # The codes whose findings, if they end here, have not been fixed.
    unfixed: tuple[str, ...] = ()


def compare(name: str, old: Any, new: Any, url: str) -> Compared:
    """One aspect with its last sound value."""
    if new == old:
        return Compared([], None)
    if name == "watched":
        return _watched(old, new)
    if name == "prices":
        return _prices(old, new)
    problems = list(_text(name, old, new) if name in TEXTS else _CHECKS[name](old, new, url))
    return Compared(problems, old if problems else None)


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
    replaced = _DEAD_TAGS.union(*(kinds for kinds in _ALIKE_TAGS if kinds & gained))
    if lost := [tag for tag in old if tag not in new and _kind(tag) not in replaced]:
        yield Problem("tag_lost", "", {"tags": ", ".join(lost), "before": ", ".join(old), "after": ", ".join(new)})


def _kind(tag: str) -> str:
    return tag.rpartition(" ")[0] or tag.partition("-")[0]


def _watched(old: dict[str, list[str]], new: dict[str, list[str]]) -> Compared:
    """A watch is known by its selector and attribute, since it may be renamed."""
    had = {(selector, attribute): value for selector, attribute, value in old.values()}
    lost = {
        name: [selector, attribute, before]
        for name, (selector, attribute, value) in new.items()
        if not value and (before := had.get((selector, attribute)))
    }
    problems = [Problem("watch_lost", name, {"before": before}) for name, (*_, before) in lost.items()]
    is_edited = any(new.get(name, [])[:2] != watch[:2] for name, watch in old.items())
    return Compared(problems, new | lost if lost else None, ("watch_lost",) if is_edited else ())


def _script(old: str, new: str, url: str) -> Iterator[Problem]:
    if old and new:
        yield Problem("script_changed", "", {"script": new})


def _prices(old: dict[str, float], new: dict[str, float]) -> Compared:
    """A price that is gone is remembered until another offer takes its place, since it may come back wrong."""
    problems = []
    for name, price in old.items():
        if price and name in new:
            values = {"before": f"{price:.15g}", "after": f"{new[name]:.15g}"}
            if not new[name]:
                problems.append(Problem("price_zero", "", values))
            elif round(max(new[name] / price, price / new[name]), 6) >= thresholds.PRICE_FACTOR:
                problems.append(Problem("price_jump", "", values))
    sound = old if problems else old | new if new.keys() < old.keys() else None
    return Compared(problems, sound, ("price_zero", "price_jump") if old.keys() - new.keys() else ())


def _merchant_listing(old: bool, new: bool, url: str) -> Iterator[Problem]:
    if old:
        yield Problem("merchant_listing_lost", "", {})


_CHECKS: dict[str, Callable[[Any, Any, str], Iterator[Problem]]] = {
    "canonical": _canonical,
    "hreflang": _hreflang,
    "robots": _robots,
    "tags": _tags,
    "script": _script,
    "merchant_listing": _merchant_listing,
    "viewport": parts.lost_viewport,
    "share_tags": parts.lost_share_tags,
    "ownership": parts.lost_ownership,
    "forms": parts.lost_forms,
    "stock": parts.sold_out,
    "code": parts.new_code,
}
