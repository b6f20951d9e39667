"""How two crawls of a page differ in meaning."""

from collections.abc import Callable, Iterator
from typing import Any

from knugi.audit.records import MAX_KEY, Difference
from knugi.audit.spelling import same_url, text_meaning, url_meaning
from knugi.audit.structured.changes import item_changes
from knugi.extract import PageFacts

WATCH = "watch:"
HREFLANG = "hreflang:"
MAX_HREFLANG_CHANGES = 50


def answer_changes(before: dict[str, Any], after: dict[str, Any]) -> Iterator[Difference]:
    """Compare two memories. What either crawl could not see is absent from it, and is no change."""
    names = ["status", "redirect", "robots_txt"]
    if before.get("redirect") and after.get("redirect"):
        names.append("final_status")
    for name in names:
        if name in before and name in after and not same_url(str(before[name]), str(after[name])):
            yield Difference(name, str(before[name]), str(after[name]))


def fact_changes(before: PageFacts, after: PageFacts, url: str) -> Iterator[Difference]:
    """Both must have been `read_alike`."""
    if before == after:
        return
    cut = {*before["cut"], *after["cut"]}
    yield from _differ("title", [before["title"]], [after["title"]], text_meaning)
    yield from _differ("description", [before["description"]], [after["description"]], text_meaning)
    kept = 1 if "h1s" in cut else None
    yield from _differ("h1", before["h1s"][:kept], after["h1s"][:kept], text_meaning)
    kept = 1 if "canonicals" in cut else None
    yield from _differ("canonical", before["canonicals"][:kept], after["canonicals"][:kept], url_meaning)
    yield from _differ("robots", before["robots"], after["robots"], str, ", ")
    yield from _differ("refresh", [before["refresh"]], [after["refresh"]], url_meaning)
    if "hreflang" not in cut:
        yield from _hreflang_changes(before["hreflang"], after["hreflang"])[:MAX_HREFLANG_CHANGES]
    if "items" not in cut and before["items"] != after["items"]:
        yield from item_changes(before, after, url)
    earlier = {(watch["name"], watch["selector"], watch["attribute"]): watch["value"] for watch in before["watched"]}
    for watch in after["watched"]:
        value = earlier.get((watch["name"], watch["selector"], watch["attribute"]), watch["value"])
        if text_meaning(value) != text_meaning(watch["value"]):
            yield Difference((WATCH + watch["name"])[:MAX_KEY], value, watch["value"])


def _hreflang_changes(before: dict[str, list[str]], after: dict[str, list[str]]) -> list[Difference]:
    return [
        change
        for code in sorted(before.keys() | after.keys())
        for change in _differ(HREFLANG + code, before.get(code, []), after.get(code, []), url_meaning)
    ]


def _differ(
    field: str, before: list[str], after: list[str], meaning: Callable[[str], str], between: str = " | "
) -> Iterator[Difference]:
    if before != after and set(map(meaning, before)) - {""} != set(map(meaning, after)) - {""}:
        yield Difference(field, between.join(filter(None, before)), between.join(filter(None, after)))
