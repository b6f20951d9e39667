"""How two crawls of a page differ in meaning."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from knugi.audit.memory import ANSWER_FIELDS, Memory
from knugi.audit.records import MAX_KEY, Difference
from knugi.audit.spelling import same_url, site_of, text_meaning, url_meaning
from knugi.audit.structured.changes import item_changes
from knugi.extract import PageFacts
from knugi.extract.facts import HEADER, LINK_TAG, META

WATCH = "watch:"
HREFLANG = "hreflang:"
FORM, LOADS = "form", "loads"
# How the fields of the head's other tags and of headers begin.
NAMED = (META, LINK_TAG, HEADER)
MAX_HREFLANG_CHANGES = 50
_ORIGIN = re.compile(r"(https?://[^\s/?#,|)]+)")


def answer_changes(before: Memory, after: Memory) -> Iterator[Difference]:
    """What either crawl could not see is no change."""
    for name in ANSWER_FIELDS:
        old, new = getattr(before, name), getattr(after, name)
        is_shown = name != "final_status" or (before.redirect and after.redirect)
        if is_shown and old is not None and new is not None and not same_url(str(old), str(new)):
            yield Difference(name, str(old), str(new))


def fact_changes(before: PageFacts, after: PageFacts, url: str) -> Iterator[Difference]:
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
    yield from _differ("tags", before.get("tags", []), after.get("tags", []), str, ", ")
    if "hreflang" not in cut:
        yield from _hreflang_changes(before["hreflang"], after["hreflang"])[:MAX_HREFLANG_CHANGES]
    if "items" not in cut and before["items"] != after["items"]:
        yield from item_changes(before, after, url)
    earlier = {(watch["selector"], watch["attribute"]): watch["value"] for watch in before["watched"]}
    for watch in after["watched"]:
        value = earlier.get((watch["selector"], watch["attribute"]), watch["value"])
        if text_meaning(value) != text_meaning(watch["value"]):
            yield Difference((WATCH + watch["name"])[:MAX_KEY], value, watch["value"])


def part_changes(before: PageFacts, after: PageFacts, url: str) -> Iterator[Difference]:
    """Each form and each host that comes or goes is one change, and so is a form that takes another's place."""
    if before == after:
        return
    old, new = before.get("named", {}), after.get("named", {})
    for name in sorted(old.keys() | new.keys()):
        yield from _differ(name, [old.get(name, "")], [new.get(name, "")], lambda text: url_meaning(text_meaning(text)))
    forms = (Counter(forms_of(facts.get("forms", ()), url)) for facts in (before, after))
    hosts = (Counter(_loads_of(facts.get("loads", ()), url)) for facts in (before, after))
    for field, (had, has) in ((FORM, forms), (LOADS, hosts)):
        lost, gained = list(had - has), list(has - had)
        if field == FORM and len(lost) == len(gained) == 1:
            yield Difference(field, lost[0], gained[0])
        else:
            yield from (Difference(field, value, "") for value in lost)
            yield from (Difference(field, "", value) for value in gained)


def forms_of(forms: Iterable[str], url: str) -> list[str]:
    """With only the path of an address on the page's own site."""
    own = re.compile(rf"https?://(?:www\.)?{re.escape(site_of(url))}(?=/)")
    return [own.sub("", form) for form in forms]


def _loads_of(hosts: Iterable[str], url: str) -> list[str]:
    loads = (each.partition(" ") for each in hosts)
    return sorted(
        {f"{kind} {origin.partition('://')[2]}" for kind, _, origin in loads if site_of(origin) != site_of(url)}
    )


def with_one_host_change(changes: list[Difference]) -> list[Difference]:
    """Several that differ only in the same host name, scheme or port are one change."""
    moves = [_move(change) for change in changes]
    for move, count in Counter(filter(None, moves)).most_common(1):
        if count > 1:
            others = (change for change, its_move in zip(changes, moves, strict=True) if its_move != move)
            return [Difference("host", *move), *others]
    return changes


def _move(change: Difference) -> tuple[str, str] | None:
    """The origin that has given way to another, if nothing else differs."""
    old, new = _ORIGIN.split(change.before), _ORIGIN.split(change.after)
    if old[::2] != new[::2]:
        return None
    moves = {(one, other) for one, other in zip(old[1::2], new[1::2], strict=True) if one != other}
    return moves.pop() if len(moves) == 1 else None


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
