"""Texts and addresses as they go into the facts: tidied, and resolved as a browser resolves them."""

import re
from hashlib import blake2b
from unicodedata import normalize
from urllib.parse import quote

from ada_url import join_url

MAX_TEXT = 1000
MAX_URL = 2048
MAX_NAME = 100

_SPACES = re.compile(r"[\t\n\f\r ]{2,}|[\t\n\f\r]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CLIPPED = re.compile(r"… \[(\d+) #[0-9a-f]{12}\]$")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")


def tidy(text: str, limit: int = MAX_TEXT) -> str:
    """Collapse ASCII whitespace as `document.title` does, replace what databases refuse, and bound the length.

    Text past the limit ends in its full length and a digest, so that an edit beyond the cut is still seen.
    """
    if "  " in text or not text.isprintable():
        text = _UNSTORABLE.sub("\ufffd", _SPACES.sub(" ", text))
    text = text.strip(" ")
    if len(text) <= limit:
        return text
    text = plain(text)
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… [{len(text)} #{blake2b(text.encode(), digest_size=6).hexdigest()}]"


def plain(text: str) -> str:
    """One spelling for texts that read the same: composed characters, and one kind of space."""
    return " ".join(normalize("NFC", text).split())


def full_length(text: str) -> int:
    """The length that a text had before `tidy` bounded it."""
    clipped = _CLIPPED.search(text)
    return int(clipped[1][:12]) if clipped else len(text)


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
