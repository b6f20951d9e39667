"""One spelling for the values that mean the same, so that only meaning is compared."""

import re
from datetime import UTC, datetime
from decimal import Context, Decimal

from knugi.audit.schema_org import numeric_properties
from knugi.extract.text import plain
from knugi.extract.urls import resolve
from knugi.extract.vocabulary import compact

NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)

_EXACT = Context(prec=2100)
_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})|[\[\]|^]")
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d")
_DURATION = re.compile(r"P(?:0+Y)?(?:0+M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.0+)?S)?)?")
_WIDE = "[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]"
_SPACE_BY_WIDE = re.compile(f"(?<={_WIDE}) | (?={_WIDE})")
# Where a line may or may not break. Typesetting tools put these between Japanese phrases.
_BREAK_HINTS = re.compile("[\xad\u200b\u2060\ufeff]")
_ADDRESS_STARTS = ("http://", "https://", "/", "./", "../")
_ADDRESS_PROPERTIES = ("url", "Url", "URL", "image", "logo", "photo", "item", "sameAs", "mainEntityOfPage")
# Version 1.10 is not version 1.1.
_LABELS = ("version",)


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
    return one == other or _bare(one) == _bare(other)


def _bare(url: str) -> tuple[str, str]:
    path, _, query = url_meaning(url).partition("://")[2].removeprefix("www.").partition("?")
    return path.rstrip("/"), query


def is_address_property(name: str) -> bool:
    return name.endswith(_ADDRESS_PROPERTIES)


def text_meaning(text: str) -> str:
    """Japanese is written without spaces, so a space beside it comes from how the markup was laid out."""
    return _SPACE_BY_WIDE.sub("", plain(_BREAK_HINTS.sub("", text)))


def value_meaning(name: str, text: str, base: str) -> str:
    """What a text means as the value of a schema.org property."""
    if (term := compact(text.removeprefix("schema:"))).lower() in ("true", "false"):
        return term.lower()
    if term != text:
        return term
    if text.lower().startswith(_ADDRESS_STARTS) or is_address_property(name):
        return url_meaning(resolve(base, text) or text)
    if name in numeric_properties() and name not in _LABELS and NUMBER.fullmatch(text):
        return str(Decimal(text).normalize(_EXACT))
    if _MOMENT.match(text):
        return _moment(text)
    if len(text) > 2 and (duration := _DURATION.fullmatch(text)):
        days, hours, minutes, seconds = (int(part or 0) for part in duration.groups())
        return f"PT{((days * 24 + hours) * 60 + minutes) * 60 + seconds}S"
    return text_meaning(text)


def _moment(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
        return (moment.astimezone(UTC) if moment.tzinfo else moment).isoformat()
    except (ValueError, OverflowError):
        return plain(text)
