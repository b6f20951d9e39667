"""Bytes and headers in, facts out. No Django and no network.

The parser is loaded on first use, so that code which only needs the types starts quickly.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from knugi.extract.facts import Headers, Item, PageFacts, Watch
from knugi.extract.reading import Reading

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

__all__ = ["Headers", "Item", "PageFacts", "Watch", "check_selector", "read_page", "soup_of"]


def read_page(url: str, headers: Headers, body: bytes, watched: Sequence[Watch] = ()) -> Reading:
    """What a browser and Googlebot would read from the final answer at `url`, whatever its bytes."""
    from knugi.extract import page

    return page.read_page(url, headers, body, watched)


def soup_of(headers: Headers, body: bytes) -> "BeautifulSoup":
    """The page as a browser would build it, for users' own selectors. One that is too large is refused."""
    from knugi.extract.headers import decode
    from knugi.extract.soup import build_soup

    return build_soup(decode(headers, body)[1])


def check_selector(selector: str) -> None:
    """Refuse a CSS selector that a watch could not use."""
    from knugi.extract import watches

    watches.check_selector(selector)
