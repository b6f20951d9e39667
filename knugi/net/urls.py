"""The one form in which URLs are stored, compared and requested, and the form in which people read them."""

import re
import string
import unicodedata
from collections.abc import Collection

import ada_url

from knugi.messages import Refusal

MAX_URL_BYTES = 2048
MAX_HOST_LENGTH = 253
FRONT_PAGES = ("/", "/index.html", "/index.htm", "/index.php")

# What copying and pasting leaves around a URL: controls, spaces of every width, zero-width and direction marks.
_PADDING = "\x7f\x85\xa0\xad\u1680\u180e\u3000\ufeff" + "".join(
    map(chr, [*range(0x21), *range(0x2000, 0x2010), *range(0x2028, 0x2030), *range(0x205F, 0x206A)])
)
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_AUTHORITY = re.compile(r"(?P<host>(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[0-9a-f:]+\])(?::[1-9]\d*)?")
# Upper-case escapes of non-ASCII bytes are already right, and are most of a Japanese URL.
_DOUBTFUL_ESCAPE = re.compile(r"%(?![89A-F][0-9A-F])([0-9A-Fa-f]{2})?")
_NON_ASCII_ESCAPES = re.compile(r"(?:%[89A-F][0-9A-F])+")
# Printable by their category, yet drawn as a blank or as one of a URL's delimiters.
_MISLEADING = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef"
    "\u0337\u0338\u2044\u2215\u2571\u29f8\ufe56\ufe5f\ufe60\ufe6a\uff03\uff05\uff06\uff0f\uff1f\uff3c]"
)
_FILE_ENDINGS = frozenset(
    "jpg jpeg png gif webp avif svg ico bmp tif tiff css js json xml rss txt csv ics pdf doc docx xls xlsx ppt pptx "  # noqa: SIM905
    "zip lzh gz tar 7z rar exe dmg apk mp3 mp4 m4a wav mov avi wmv webm woff woff2".split()
)


def normalise(text: str, base: str | None = None) -> str:
    """The WHATWG form of an http(s) URL, without its fragment and with one spelling of each escape.

    A relative URL is resolved against `base`. Raises a `Refusal`, which never repeats the text: it may hold a password.
    """
    text = text.strip(_PADDING)
    try:
        href = ada_url.join_url(base, text) if base else ada_url.normalize_url(text)
    except ValueError:
        if base or text.lower().startswith(("http:", "https:")):
            raise Refusal("The URL is malformed: check its host name and port.") from None
        href = ""
    if not href.startswith(("http://", "https://")):
        raise Refusal("The URL must start with http:// or https://.")

    url = href.partition("#")[0]
    authority = url.split("/", 3)[2]
    if "@" in authority:
        raise Refusal("The URL must not contain a user name or password.")
    parts = _AUTHORITY.fullmatch(authority)
    if not parts or len(parts["host"].rstrip(".")) > MAX_HOST_LENGTH:
        raise Refusal("The URL is malformed: check its host name and port.")
    if "%" in url and len(url) <= 3 * MAX_URL_BYTES:  # nothing longer can shrink to fit
        url = normalise_escapes(url)
    if len(url) > MAX_URL_BYTES:
        raise Refusal("The URL is longer than %(limit)s bytes.", limit=MAX_URL_BYTES)
    return url


def normalise_escapes(text: str) -> str:
    """Write hex digits in upper case, unescape unreserved characters and escape any stray `%` (RFC 3986, 6.2.2)."""
    return _DOUBTFUL_ESCAPE.sub(_respell, text)


def _respell(escape: re.Match[str]) -> str:
    digits = escape[1]
    if digits is None:
        return "%25"
    character = chr(int(digits, 16))
    return character if character in _UNRESERVED else "%" + digits.upper()


def origin_of(url: str) -> str:
    """The scheme, host and port of a normalised URL, without a final slash."""
    end = url.find("/", len("https://"))
    return url if end < 0 else url[:end]


def host_of(url: str) -> str:
    """The host of a normalised URL or an origin, without its port. An IPv6 address keeps its brackets."""
    authority = url.split("/", 3)[2]
    return authority if authority.endswith("]") else authority.rsplit(":", 1)[0]


def bare_host_of(url: str) -> str:
    """Its host without a leading `www.`, so that the two names of one site are equal."""
    return host_of(url).removeprefix("www.")


def target_of(url: str) -> str:
    """The path and query of a normalised URL."""
    return url[len(origin_of(url)) :]


def is_front_page(url: str, site_address: str) -> bool:
    """That of a host, or of a site that lives in a folder."""
    return target_of(url) in FRONT_PAGES or url == site_address


def names_a_file(url: str) -> bool:
    """Whether the ending of a normalised URL shows that it is no page."""
    return url.partition("?")[0].rpartition(".")[2].lower() in _FILE_ENDINGS


def readable(url: str) -> str:
    """A normalised URL with its Japanese and other non-ASCII text shown as such. It normalises back to `url`.

    Whatever would be invisible, reorder the text or pass for something else stays escaped.
    """
    if "xn--" in url and url.startswith(("http://", "https://")):
        host = host_of(url)
        url = url.replace(f"//{host}", "//" + ".".join(map(_readable_label, host.split("."))), 1)
    return _NON_ASCII_ESCAPES.sub(_readable_escapes, url)


def defanged(text: str) -> str:
    """With its addresses written as in `hxxps://evil[.]example/`, of which no program makes a link."""
    return re.sub(r"(?<=\w)\.(?=\w)", "[.]", re.sub(r"(?i)http(?=s?://)", "hxxp", text))


def with_defanged(text: str, sites: Collection[str]) -> str:
    """Only the addresses at these sites and their subdomains are defanged. Each is a host with any port."""
    if not sites:
        return text
    names = {name for site in sites for name in (site, readable(f"http://{site}/")[7:-1])}
    pattern = rf"(?:https?://)?(?<![\w.-])(?:[\w-]+\.)*(?:{'|'.join(map(re.escape, names))})(?![\w-]|[.:]\w)"
    return re.sub(pattern, lambda address: defanged(address[0]), text, flags=re.ASCII | re.IGNORECASE)


def _readable_label(label: str) -> str:
    if not label.startswith("xn--"):
        return label
    shown = ada_url.idna.decode(label)
    # Cyrillic, Greek and rarer Latin letters can imitate another site's name.
    distinct = all(c <= "\xff" or (unicodedata.east_asian_width(c) == "W" and c.isalpha()) for c in shown)
    return shown if distinct and all(map(_is_plain, shown)) else label


def _readable_escapes(run: re.Match[str]) -> str:
    text = bytes.fromhex(run[0].replace("%", "")).decode(errors="surrogateescape")
    if any("\udc80" <= c <= "\udcff" for c in text):  # Shift_JIS, say, parts of which would pass for UTF-8
        return run[0]
    return "".join(c if _is_plain(c) else "%" + c.encode().hex("%").upper() for c in text)


def _is_plain(character: str) -> bool:
    return (
        character.isprintable()
        and unicodedata.bidirectional(character) not in ("R", "AL", "AN")
        and not _MISLEADING.match(character)
    )
