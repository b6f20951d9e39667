"""One spelling for the texts and addresses that mean the same, so that only meaning is compared."""

import re

from knugi.extract.text import plain

_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})|[\[\]|^]")
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
_WIDE = "[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]"
_SPACE_BY_WIDE = re.compile(f"(?<={_WIDE}) | (?={_WIDE})")
# Where a line may or may not break. Typesetting tools put these between Japanese phrases.
_BREAK_HINTS = re.compile("[\xad\u200b\u2060\ufeff]")


def url_meaning(url: str) -> str:
    """`%7e` is `~` and `%e3` is `%E3` (RFC 3986), but `%2F` is not `/`."""
    return _ESCAPE.sub(_one_escape, url)


def _one_escape(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16)) if match[1] else match[0]
    return character if _UNRESERVED.match(character) else f"%{ord(character):02X}"


def same_url(one: str, other: str) -> bool:
    return one == other or url_meaning(one) == url_meaning(other)


def same_page(one: str, other: str) -> bool:
    """Whether two addresses differ at most in their scheme, a `www.` or a final slash."""
    return one == other or page_key(one) == page_key(other)


def site_of(url: str) -> str:
    """Its host and port, without a `www.`."""
    return url.partition("://")[2].partition("/")[0].removeprefix("www.")


def page_key(url: str) -> tuple[str, str]:
    """What the addresses of the `same_page` have in common."""
    path, _, query = url_meaning(url).partition("://")[2].removeprefix("www.").partition("?")
    return path.rstrip("/"), query


def text_meaning(text: str) -> str:
    """Japanese is written without spaces, so a space beside it comes from how the markup was laid out."""
    return _SPACE_BY_WIDE.sub("", plain(_BREAK_HINTS.sub("", text)))
