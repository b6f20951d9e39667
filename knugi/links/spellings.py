"""The addresses by which a link reaches a page although they are not its own."""

from collections.abc import Container
from zlib import crc32

from knugi.extract.link_list import any_variant
from knugi.net.urls import FRONT_PAGES

_STARTS = ("https://", "http://", "https://www.", "http://www.")
_ENDS = ("", "//", *FRONT_PAGES)


def loosely(url: str) -> str:
    """Without its scheme, a `www.`, and a final slash or index file."""
    path, mark, query = url.partition("://")[2].removeprefix("www.").partition("?")
    if path.endswith(FRONT_PAGES):
        path = path.rpartition("/")[0].rstrip("/")
    return path + mark + query


def spellings(url: str, origins: Container[str] | None = None) -> list[str]:
    """The addresses that are `loosely` the same, or those of them at some `origins`."""
    path, mark, query = loosely(url).partition("?")
    site = path.partition("/")[0]
    starts = [start for start in _STARTS if origins is None or start + site in origins]
    return [start + path + end + mark + query for start in starts for end in _ENDS]


def variants(url: str) -> set[str]:
    """What to look for among stored links: its spellings, and those with any query unless it has one itself."""
    spelled = {url, *spellings(url)}
    return spelled if "?" in url else spelled.union(map(any_variant, spelled))


def path_hash(url: str) -> int:
    """The same for an address and all its `variants`."""
    return crc32(loosely(url).partition("?")[0].encode())
