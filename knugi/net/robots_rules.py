"""Matching a URL against the Allow and Disallow rules for one crawler (RFC 9309, 2.2.2 and 2.2.3)."""

from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote

from knugi.net.patterns import matches_wildcards
from knugi.net.urls import normalise_escapes

# Delimiters mean something else when escaped, so both spellings are kept. Any other character has one spelling.
_DELIMITERS = "%/?:@!&()+,;="


class _Rule:
    def __init__(self, pattern: bytes, allows: bool) -> None:
        self.anchored = pattern.endswith(b"$")
        self.names_query = b"?" in pattern
        text = _spelled(pattern.removesuffix(b"$"), _DELIMITERS + "*")
        if self.names_query:
            text = _with_plain_query(text)
        self.parts = text.split("*")
        self.rank = (len(text) + self.anchored, allows)  # the longest rule wins, and Allow wins a tie


class Rules:
    """Rules are filed under the path that they start with, so a file with thousands costs a URL only a few."""

    def __init__(self, rules: Iterable[tuple[bytes, bool]]) -> None:
        self._by_start: dict[str, list[_Rule]] = defaultdict(list)
        for pattern, allows in set(rules):
            if pattern.startswith((b"/", b"*")):
                rule = _Rule(pattern, allows)
                self._by_start[rule.parts[0].partition("?")[0]].append(rule)
        self._lengths = sorted({len(start) for start in self._by_start})

    def allows(self, target: str) -> bool:
        """Whether a path, with its query, may be fetched."""
        if not self._lengths:
            return True
        exact = _spelled(target.encode(), _DELIMITERS)
        plain = _with_plain_query(exact)
        best = (0, True)
        for length in self._lengths:
            if length > len(exact):
                break
            for rule in self._by_start.get(exact[:length], ()):
                text = plain if rule.names_query else exact
                if rule.rank > best and matches_wildcards(rule.parts, text, to_end=rule.anchored):
                    best = rule.rank
        return best[1]


def _spelled(raw: bytes, kept: str) -> str:
    return normalise_escapes(quote(raw, safe=kept))


def _with_plain_query(text: str) -> str:
    """The RFC takes `?to=https://a` and `?to=https%3A%2F%2Fa` for the same."""
    path, mark, query = text.partition("?")
    return path + mark + query.replace("%3A", ":").replace("%2F", "/")
