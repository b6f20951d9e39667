"""One spelling for the values of a property that mean the same."""

import re
from datetime import UTC, datetime
from decimal import Context, Decimal

from knugi.audit.spelling import text_meaning, url_meaning
from knugi.audit.structured.schema_org import numeric_properties
from knugi.extract.text import plain, resolve
from knugi.extract.vocabulary import compact

NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)

_EXACT = Context(prec=2100)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d")
_DURATION = re.compile(r"P(?:0+Y)?(?:0+M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.0+)?S)?)?")
_ADDRESS_STARTS = ("http://", "https://", "/", "./", "../")
_ADDRESS_PROPERTIES = ("url", "Url", "URL", "image", "logo", "photo", "item", "sameAs", "mainEntityOfPage")
# Version 1.10 is not version 1.1.
_LABELS = ("version",)


def is_address_property(name: str) -> bool:
    return name.endswith(_ADDRESS_PROPERTIES)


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
