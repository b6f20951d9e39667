"""A query's text, and what both databases' runners share. The checks here only give early, plain messages."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any

from knugi.messages import Refusal

PARAMETERS = ("scheduled_time", "last_scheduled_time", "product")
MAX_BYTES = 100 * 2**20

Selection = tuple[Sequence[str], Iterable[Sequence[Any]]]

_TOKEN = re.compile(r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|"[^"]*"|::|:[A-Za-z_]\w*|\w+|\s+|.""", re.DOTALL)
_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?\+00:00")


class Statement:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = _TOKEN.findall(text)
        words = [token for token in self._tokens if token.strip() and not token.startswith(("--", "/*"))]
        while words[-1:] == [";"]:
            words.pop()
        if ";" in words:
            raise Refusal("A query is one statement, and this text holds several.")
        if not words or words[0].upper() not in ("SELECT", "WITH", "VALUES", "("):
            raise Refusal("A query only reads, so it must begin with SELECT or WITH.")
        for word in words:
            if _is_parameter(word) and word[1:] not in PARAMETERS:
                raise Refusal(
                    "%(name)s is not a parameter. Use :scheduled_time, :last_scheduled_time or :product.", name=word
                )

    def numbered(self, mark: str) -> str:
        """The text with `mark` and a position in PARAMETERS, from 1, in place of each parameter."""
        tokens = (token for token in self._tokens if token != ";")
        return "".join(f"{mark}{PARAMETERS.index(t[1:]) + 1}" if _is_parameter(t) else t for t in tokens)


def _is_parameter(token: str) -> bool:
    return token.startswith(":") and bool(token.strip(":"))


def in_zone(text: str, zone: tzinfo) -> str:
    """Both databases hand times over as text in UTC. Any other text stays as it is."""
    if _TIME.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(text).astimezone(zone).isoformat()
    return text


def too_slow(seconds: int) -> Refusal:
    return Refusal("The query took longer than its limit of %(seconds)s s.", seconds=seconds)


def rejected(cause: object) -> Refusal:
    text = " ".join(str(cause).split())[:500]
    if re.search("no such table|relation|prohibited|not authorized|permission denied|read-only", text):
        return Refusal("The database rejected the query: %(cause)s. It can only read the documented views.", cause=text)
    return Refusal("The database rejected the query: %(cause)s.", cause=text)
