"""Patterns with a `*`: for the URLs of a source, for origins, and for the rules of robots.txt."""

import unicodedata
from collections.abc import Collection
from urllib.parse import unquote

from knugi.messages import Refusal
from knugi.net.urls import host_of, normalise, origin_of, readable, target_of

MAX_PATTERNS = 200
MAX_LENGTH = 2048
# Takes the place of a `*` while the rest is checked as a URL.
_ANY = "any--label"


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", unquote(text)).casefold()


class Pattern:
    def __init__(self, text: str) -> None:
        text = unicodedata.normalize("NFKC", text).strip()
        if not text or len(text) > MAX_LENGTH or not text.isprintable():
            raise Refusal("A pattern is one line of 1 to %(limit)s characters.", limit=MAX_LENGTH)
        if text.startswith("^") or "\\" in text or "/.*" in text:
            raise Refusal(
                "“%(pattern)s” looks like a regular expression. Write plain text, with * for anything.", pattern=text
            )
        self.text = text
        self._on_path = text.startswith("/") and not text.startswith("//")
        self._to_end = text.endswith("$")
        self._parts = [_fold(part) for part in text.removesuffix("$").split("*")]
        if not (self._on_path and (self._to_end or "*" in text)):
            self._parts.insert(0, "")

    def matches(self, url: str) -> bool:
        """`url` is in its normal form."""
        return self.matches_any(_spellings(url))

    def matches_any(self, spellings: list[str]) -> bool:
        texts = map(target_of, spellings) if self._on_path else spellings
        return any(matches_wildcards(self._parts, text, to_end=self._to_end) for text in texts)


def _spellings(url: str) -> list[str]:
    return [_fold(url), _fold(readable(url))] if "xn--" in url else [_fold(url)]


def read_patterns(text: str) -> list[Pattern]:
    """One pattern a line."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) > MAX_PATTERNS:
        raise Refusal("There are more than %(limit)s patterns.", limit=MAX_PATTERNS)
    return [Pattern(line) for line in lines]


class Patterns:
    """A URL must match one of `include`, if there are any, and none of `exclude`."""

    def __init__(self, include: str = "", exclude: str = "") -> None:
        self.include = read_patterns(include)
        self._exclude = read_patterns(exclude)

    def allows(self, url: str) -> bool:
        return (not self.include or bool(first_matching(self.include, url))) and not self.excludes(url)

    def excludes(self, url: str) -> bool:
        return bool(first_matching(self._exclude, url))


def first_matching(patterns: Collection[Pattern], url: str) -> Pattern | None:
    spellings = _spellings(url) if patterns else []
    return next((pattern for pattern in patterns if pattern.matches_any(spellings)), None)


def not_matching(patterns: list[Pattern], url: str) -> list[Pattern]:
    spellings = _spellings(url)
    return [pattern for pattern in patterns if not pattern.matches_any(spellings)]


def parse_origin_pattern(text: str) -> str:
    """The form to store. Without a scheme it is https."""
    text = text.strip()
    url = normalise((text if "://" in text else f"https://{text}").replace("*", _ANY))
    if target_of(url) != "/":
        raise Refusal("Give a host without a path, such as staging.example.com.")
    labels = host_of(url).replace(_ANY, "*").rstrip(".").split(".")
    if any("*" in label and label != "*" for label in labels) or "*" in labels[-2:]:
        raise Refusal("A * stands for one whole label in front of your domain, as in *.preview.example.com.")
    return origin_of(url).replace(_ANY, "*")


def matches_origin(pattern: str, url: str) -> bool:
    """The scheme and the port of the normalised URL must be the pattern's too."""
    (scheme, wanted), (its_scheme, given) = (origin_of(each).split("://") for each in (pattern, url))
    labels, its_labels = wanted.split("."), given.split(".")
    is_alike = scheme == its_scheme and len(labels) == len(its_labels)
    return is_alike and all(label in ("*", its) for label, its in zip(labels, its_labels, strict=True))


def matches_wildcards(parts: list[str], text: str, *, to_end: bool) -> bool:
    """Whether the text starts with the pattern, or with `to_end` is all of it. `parts` is the pattern split at `*`.

    Taking each part at its first place is enough, so no pattern can make this backtrack.
    """
    if not text.startswith(parts[0]):
        return False
    position = len(parts[0])
    for part in parts[1:]:
        if (found := text.find(part, position)) < 0:
            return False
        position = found + len(part)
    return not to_end or (text.endswith(parts[-1]) if len(parts) > 1 else position == len(text))
