"""The addresses by which a link reaches a page although they are not its own."""

import re
from collections.abc import Container
from zlib import crc32

from knugi.net.urls import FRONT_PAGES

_SESSION_IN_PATH = re.compile(r";\w*sess(ion)?id=[^/?]*|/\([A-Z]\([^/]*\)\)(?=/)", re.IGNORECASE)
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


def without_session(path: str) -> str:
    """Java and ASP.NET put a session's id there for a visitor who keeps no cookies."""
    return _SESSION_IN_PATH.sub("", path) if ";" in path or "(" in path else path


def any_variant(url: str) -> str:
    """Stands for the address with any query or session. No link has it, since none keeps its fragment."""
    return without_session(url.partition("?")[0]) + "?#"


def variants(url: str) -> set[str]:
    """What to look for among stored links: its spellings, and those with any query unless it has one itself."""
    spelled = {url, *spellings(url)}
    return spelled if "?" in url else spelled.union(map(any_variant, spelled))


def path_hash(url: str) -> int:
    """The same for all spellings of an address, with any query."""
    return crc32(loosely(url).partition("?")[0].encode())
