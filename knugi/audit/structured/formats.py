"""The forms that required values must have. Each takes the value and the node that holds it."""

import re
from collections.abc import Callable

from knugi.audit.dates import day_of
from knugi.audit.structured.graph import Node
from knugi.audit.structured.values import NUMBER
from knugi.extract.text import full_length

_SHARE = re.compile(r"\d+(?:\.\d+)? ?(?:%|/ ?\d+(?:\.\d+)?)", re.ASCII)
_COUNT = re.compile(r"\d+(?:\.0+)?", re.ASCII)


def number(text: str) -> float | None:
    return float(text) if NUMBER.fullmatch(text) else None


def _is_price(text: str, node: Node) -> bool:
    amount = number(text)
    return amount is not None and amount >= 0


def _is_rating(text: str, node: Node) -> bool:
    if (value := number(text)) is None:
        return bool(_SHARE.fullmatch(text))
    worst, best = number(node.text("worstRating") or "1"), number(node.text("bestRating") or "5")
    return worst is None or best is None or min(worst, best) <= value <= max(worst, best)


FORMATS: dict[str, Callable[[str, Node], bool]] = {
    "price": _is_price,
    "rating": _is_rating,
    "count": lambda text, node: bool(_COUNT.fullmatch(text)),
    "date": lambda text, node: day_of(text) is not None,
    "currency": lambda text, node: len(text) == 3 and text.isascii() and text.isalpha(),
    "author": lambda text, node: full_length(text) < 100,
    "summary": lambda text, node: 50 <= full_length(text) <= 5000,
}
