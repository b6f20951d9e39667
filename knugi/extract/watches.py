"""The values that a product's own CSS selectors pick from a page."""

import time
from collections.abc import Iterator, Sequence

import soupsieve
from bs4 import BeautifulSoup, Tag

from knugi.extract.facts import PageFacts, Watch, Watched
from knugi.extract.soup import build_soup
from knugi.extract.text import plain, tidy
from knugi.messages import Refusal

MAX_MATCHES = 1000
# Of processor time, for the matches of one watch. Matches within matches each hold the same text again.
MAX_SECONDS = 2


def check_selector(selector: str) -> None:
    try:
        soupsieve.compile(selector)
    except (soupsieve.SelectorSyntaxError, NotImplementedError, ValueError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise Refusal(
            "“%(selector)s” is not a CSS selector that Knugi can use: %(reason)s", selector=selector, reason=reason
        ) from error


def read_watched(text: str, watched: Sequence[Watch], facts: PageFacts) -> None:
    """A watch that cannot be read within the bounds is left out, and so is compared with nothing."""
    facts["watched"] = list(_read_all(text, watched))
    if len(facts["watched"]) < len(watched):
        facts["cut"].append("watched")


def _read_all(text: str, watched: Sequence[Watch]) -> Iterator[Watched]:
    try:
        soup = build_soup(text)
    except Refusal:
        return
    for name, selector, attribute in watched:
        if (value := _value(soup, selector, attribute)) is not None:
            yield Watched(name=name, selector=selector, attribute=attribute, value=value)


def _value(soup: BeautifulSoup, selector: str, attribute: str) -> str | None:
    """All matches as one text. They are sorted, because their order is no change."""
    matches = soup.select(selector, limit=MAX_MATCHES + 1)
    if len(matches) > MAX_MATCHES:
        return f"> {MAX_MATCHES} × {tidy(selector)}"
    values, end = set(), time.thread_time() + MAX_SECONDS
    for tag in matches:
        if time.thread_time() > end:
            return None
        values.add(tidy(plain(_read(tag, attribute.lower()))))
    return tidy(" | ".join(sorted(values - {""})))


def _read(tag: Tag, attribute: str) -> str:
    """An empty match is given by its name, so that its removal shows."""
    if not attribute:
        return tag.get_text().strip() or f"<{tag.name}>"
    if not tag.has_attr(attribute):
        return ""
    value = tag[attribute]
    return (value if isinstance(value, str) else " ".join(sorted(value))).strip() or f"[{attribute}]"
