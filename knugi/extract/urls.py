"""Addresses as a browser resolves them."""

import re
from urllib.parse import quote

from ada_url import join_url

from knugi.extract.text import MAX_URL, tidy

_NON_ASCII = re.compile(r"[^\x00-\x7f]+")


def resolve(base: str, reference: str) -> str:
    """The absolute form of a reference, or "" when it has none."""
    try:
        return join_url(base, reference)
    except ValueError:
        return ""


def web_address(base: str, reference: str, encoding: str = "utf-8") -> str:
    """The http(s) URL that a link leads to, without its fragment, or ""."""
    path, mark, query = reference.partition("#")[0].partition("?")
    if not encoding.startswith("utf"):
        # Browsers write a path in UTF-8, but a query in the page's own encoding.
        query = _NON_ASCII.sub(lambda run: quote(run[0], encoding=encoding, errors="xmlcharrefreplace"), query)
    url = resolve(base, path + mark + query)
    return tidy(url, MAX_URL) if url.startswith(("http://", "https://")) else ""
