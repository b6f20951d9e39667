"""Every string that goes into the facts passes through `tidy`."""

import re
from hashlib import blake2b
from unicodedata import normalize

MAX_TEXT = 1000
MAX_URL = 2048
MAX_NAME = 100

_SPACES = re.compile(r"[\t\n\f\r ]{2,}|[\t\n\f\r]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CLIPPED = re.compile(r"… \[(\d+) #[0-9a-f]{12}\]$")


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
