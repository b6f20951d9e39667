"""What a cell of a redirect map is: an address, or a header that names the old or the new ones."""

import re
import unicodedata

from knugi.messages import Refusal
from knugi.net.urls import normalise, origin_of
from knugi.sources.addresses import with_scheme
from knugi.sources.formats.cells import NARROW, URL, unwrap
from knugi.sources.formats.entries import UNREADABLE
from knugi.sources.formats.labels import without_label

OLD, NEW = "old", "new"

_NOUN = "(?:urls?|uri|paths?|pages?|links?|address)?"
_SIDE = re.compile(
    rf"(?P<{OLD}>(?<![a-z])(?:redirect)?(?:old|from|source|src|before|original|legacy|previous){_NOUN}(?![a-z])|旧|元|前)"
    rf"|(?P<{NEW}>(?<![a-z])(?:redirect)?(?:new|to|target|destination|dest|after){_NOUN}(?![a-z])|新|先|後)"
)
_PATH = re.compile(r"""(?:=?"|['`^])?(/(?!/\s).*?)["'`]?""", re.S)
_FILE_NAME = re.compile(r"[^/]*\.(?:html?|php|aspx?|jsp|pdf)(?:[?#]|$)", re.I)
_PATTERN = re.compile(r"^\^|\(\.[*+]|/\*|\.\*|\$\d?$|/\$\d|/:[a-z]+(?:/|$)")


def side_of(header: str) -> str | None:
    """The last word decides, as in "URL to redirect from"."""
    sides = [match.lastgroup for match in _SIDE.finditer(unicodedata.normalize("NFKC", header[:200]).casefold())]
    return sides[-1] if sides else None


def is_address(cell: str) -> bool:
    return bool(_address_in(cell))


def is_path(cell: str) -> bool:
    return _address_in(cell).startswith("/")


def read_address(cell: str, site: str) -> str:
    """The normalised URL. A path is taken to be on the `site`."""
    if UNREADABLE in cell:
        raise Refusal("The URL holds a damaged character or an XML entity.")
    if _PATTERN.search(cell):
        raise Refusal("A pattern cannot be checked. List some of the addresses that it covers.")
    if not (address := _address_in(cell)):
        raise Refusal("An address must start with /, http:// or https://.")
    if address.startswith("/"):
        address = (site.partition("//")[0] if address.startswith("//") else origin_of(site)) + address
    if "\n" in address or not (url := without_label(address)):
        raise Refusal("It is unclear where the URL ends. Put other text in a column of its own.")
    return normalise(url)


def _address_in(cell: str) -> str:
    """The URL or the path, or "" for other text."""
    text = unwrap(cell)
    if text.startswith("／"):  # typed with a Japanese input method left on
        text = text.translate(NARROW)
    if path := _PATH.fullmatch(text):
        return path[1]
    if "/" in text and not _FILE_NAME.match(text):
        text = with_scheme(text)
    return text if URL.match(text) else ""
