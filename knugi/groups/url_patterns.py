"""Working out, from a site's URLs alone, patterns such as /item/* that pages of one template have in common."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from knugi.audit.thresholds import GROUP_PAGES

ANY = "*"
# Among more names than this, a section needs twice the pages that each of this many would have.
MANY_SECTIONS = 50
MANY_SUBSECTIONS = 20
# Deeper folders count as part of the last name.
MAX_DEPTH = 12

_EXTENSION = re.compile(r"\.(s?html?|xhtml|php|aspx?|jsp|cgi|cfm|do|pdf|xml|json|txt|jpe?g|png|gif|webp|svg|zip)$")
_ID = re.compile(r"[\d_-]+|(?=.*\d)[0-9a-f-]{8,}")
_YEAR = re.compile(r"(19|20)\d\d")
_NUMBERED = re.compile(r"([^\W\d_]+[_-]?)\d+")


class _Address(NamedTuple):
    # The host, and then each name in the path.
    names: tuple[str, ...]
    # The extension or final slash, and the keys of the query.
    ending: str


def patterns_of(addresses: Sequence[str], known: Iterable[str] = ()) -> list[str]:
    """The pattern of each address. Both are written as host/path, where the host may be empty.

    A name that one of the `known` patterns spells out stays so, however many others have since appeared beside it.
    """
    parsed = [_parse(address) for address in addresses]
    shapes = defaultdict(list)
    for at, (names, ending) in enumerate(parsed):
        shapes[len(names), ending].append(at)
    spelt_out: dict[tuple[int, str], set[tuple[str, ...]]] = defaultdict(set)
    for names, ending in map(_parse, known):
        spelt_out[len(names), ending].update(names[: depth + 1] for depth in range(len(names)))
    paths = [address.names for address in parsed]
    patterns = [""] * len(addresses)
    for (length, ending), members in shapes.items():
        for names, pages in _walk(paths, members, (), spelt_out[length, ending]):
            pattern = "/".join(names) + ending
            for at in pages:
                patterns[at] = pattern
    return patterns


def _parse(address: str) -> _Address:
    path, _, query = address.partition("?")
    extension = _EXTENSION.search(path)
    ending = extension[0] if extension else "/" if path.endswith("/") else ""
    names = tuple(path.removesuffix(ending).split("/", MAX_DEPTH))
    if query:
        keys = {f"{pair.partition('=')[0]}={ANY}" if "=" in pair else ANY for pair in query.split("&")}
        ending += "?" + "&".join(sorted(keys))
    return _Address(names, ending)


def _walk(
    paths: list[tuple[str, ...]], members: list[int], prefix: tuple[str, ...], spelt_out: set[tuple[str, ...]]
) -> Iterator[tuple[tuple[str, ...], list[int]]]:
    """Part these pages, which all fit `prefix`, by their next name."""
    depth = len(prefix)
    if depth == len(paths[members[0]]):
        yield prefix, members
        return
    beneath = defaultdict(list)
    for at in members:
        beneath[paths[at][depth]].append(at)
    sections = _sections(paths, beneath, depth)
    parts: dict[str, list[int]] = defaultdict(list)
    for name, pages in beneath.items():
        if name in sections or (*prefix, name) in spelt_out:
            parts[name] += pages
        else:
            # At the top of a site no folder tells item-12 from news-7.
            numbered = _NUMBERED.fullmatch(name) if depth == 1 else None
            parts[numbered[1] + ANY if numbered else ANY] += pages
    for name in [name for name in parts if name not in beneath and name != ANY]:
        if len(parts[name]) < GROUP_PAGES and (*prefix, name) not in spelt_out:
            parts[ANY] += parts.pop(name)
    for name, pages in parts.items():
        yield from _walk(paths, pages, (*prefix, name), spelt_out)


def _sections(paths: list[tuple[str, ...]], beneath: dict[str, list[int]], depth: int) -> set[str]:
    """Those of the names at one depth that stand for a part of the site, and not for one thing among many."""
    total = sum(map(len, beneath.values()))
    if depth == 0:
        is_few = len(beneath) <= MANY_SECTIONS
        return {host for host, pages in beneath.items() if is_few or len(pages) * MANY_SECTIONS >= total * 2}
    sizes = {
        name: len(pages)
        for name, pages in beneath.items()
        if len(pages) >= GROUP_PAGES and (not _ID.fullmatch(name) or (depth == 1 and _YEAR.fullmatch(name)))
    }
    if depth == 1:
        return _largest(sizes, total, MANY_SECTIONS) if len(sizes) > MANY_SECTIONS else set(sizes)
    endings = {paths[at][depth + 1 :] for name in sizes for at in beneath[name]}
    if endings == {()}:
        # A last name that recurs is a section in /item/*/reviews, but chance among the titles of a blog.
        if sum(sizes.values()) * 2 < total:
            return set()
    elif len(endings) < len(sizes):
        # Each of them has the same few pages beneath it.
        return set()
    return _largest(sizes, total, MANY_SUBSECTIONS) if len(beneath) > MANY_SUBSECTIONS else set(sizes)


def _largest(sizes: dict[str, int], total: int, many: int) -> set[str]:
    return {name for name, size in sizes.items() if size * many >= total * 2}
