"""Beautiful Soup, for users' own selectors. It is slow, so only pages that need it come here."""

from collections.abc import Sequence

import soupsieve
from bs4 import BeautifulSoup, Tag
from turbohtml import parse

from knugi.extract.facts import Headers, Watch, Watched
from knugi.extract.headers import decode
from knugi.extract.text import plain, tidy
from knugi.messages import Refusal

MAX_MATCHES = 1000


def soup_of(headers: Headers, body: bytes) -> BeautifulSoup:
    # Rebuilt as browsers do it first, so that a selector copied from one matches: they add <tbody>, for example.
    return BeautifulSoup(parse(decode(headers, body)[1], positions=False).html, "html.parser")


def check_selector(selector: str) -> None:
    try:
        soupsieve.compile(selector)
    except (soupsieve.SelectorSyntaxError, NotImplementedError, ValueError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise Refusal(
            "“%(selector)s” is not a CSS selector that Knugi can use: %(reason)s", selector=selector, reason=reason
        ) from error


def read_watched(headers: Headers, body: bytes, watched: Sequence[Watch]) -> list[Watched]:
    soup = soup_of(headers, body)
    return [
        Watched(name=name, selector=selector, attribute=attribute, value=_value(soup, selector, attribute))
        for name, selector, attribute in watched
    ]


def _value(soup: BeautifulSoup, selector: str, attribute: str) -> str:
    """All matches as one text. They are sorted, because their order is no change."""
    matches = soup.select(selector, limit=MAX_MATCHES + 1)
    if len(matches) > MAX_MATCHES:
        return f"> {MAX_MATCHES} × {tidy(selector)}"
    values = {plain(_read(tag, attribute.lower())) for tag in matches}
    return tidy(" | ".join(sorted(values - {""})))


def _read(tag: Tag, attribute: str) -> str:
    """An empty match is given by its name, so that its removal shows."""
    if not attribute:
        return tag.get_text().strip() or f"<{tag.name}>"
    if not tag.has_attr(attribute):
        return ""
    value = tag[attribute]
    return (value if isinstance(value, str) else " ".join(sorted(value))).strip() or f"[{attribute}]"
