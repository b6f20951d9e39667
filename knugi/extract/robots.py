"""The indexing rules that bind Googlebot, in one spelling, wherever and however they were written."""

import re
from collections.abc import Iterable, Iterator

from knugi.extract.text import MAX_NAME, tidy

AGENTS = ("robots", "googlebot")
MAX_RULES = 20

# "index", "follow" and "all" are the defaults, so writing them changes nothing.
_FLAGS = {"noindex", "nofollow", "nosnippet", "noarchive", "noimageindex", "notranslate", "indexifembedded"}
_WORDS = _FLAGS | {"none", "all", "index", "follow"}
_TOKEN = re.compile(
    r"(?P<limit>max-(?:snippet|image-preview|video-preview))\s*+:\s*+(?P<value>[\w-]*)"
    r"|unavailable_after\s*+:\s*+(?P<date>(?:[a-z]++,)?[^,]*)"
    r"|(?P<word>[\w*-]++)(?P<colon>\s*+:)?"
)


def robots_rules(metas: Iterable[str], headers: Iterable[str]) -> list[str]:
    rules = {rule for text in (*metas, *headers) for rule in _rules(text)}
    return sorted(rules & _FLAGS | set(sorted(rules - _FLAGS)[:MAX_RULES]))


def _rules(text: str) -> Iterator[str]:
    """A crawler's name and a colon address the rules after it, up to the next name."""
    binding = True
    for token in _TOKEN.finditer(text.lower()):
        word = token["word"]
        if token["colon"] and word not in _WORDS:
            binding = word in (*AGENTS, "*")
        elif not binding:
            continue
        elif token["limit"]:
            yield tidy(f"{token['limit']}:{token['value']}", MAX_NAME)
        elif token["date"]:
            yield tidy(f"unavailable_after:{token['date']}", MAX_NAME)
        elif word == "none":
            yield from ("noindex", "nofollow")
        elif word in _FLAGS:
            yield word
