"""What the HTTP headers say about a page."""

import re
from collections.abc import Iterator

from w3lib.encoding import html_to_unicode

from knugi.extract.facts import Headers

XHTML = "application/xhtml+xml"
GOOGLEBOT_BYTES = 2 * 2**20  # it fetches this much of each file, uncompressed

_LINK = re.compile(r'<([^<>]*)>((?:"(?:[^"\\]|\\.)*+"?|[^,"])*+)')
_PARAMETER = re.compile(r';\s*+([^\s=;]++)\s*+(?:=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^;\s]*)))?')
_MARKUP = re.compile(rb"\xff\xfe|\xfe\xff|(?:\xef\xbb\xbf)?\s*<")
# To HTML these hold text up to their end tag, which an empty XML element does not have.
_EMPTY_ELEMENT = re.compile(r"<(script|style|title|textarea|iframe|noscript)(\s[^<>]*+(?<=/)|/)>")


def values_of(headers: Headers, name: str) -> list[str]:
    return [value for key, value in headers if key.lower() == name]


def content_type(headers: Headers) -> str:
    """Of repeated Content-Type headers the last one counts, as in browsers."""
    return next(reversed(values_of(headers, "content-type")), "")


def _media_type(headers: Headers) -> str:
    return re.split("[;,]", content_type(headers))[0].strip().lower()


def is_html(headers: Headers, body: bytes) -> bool:
    media_type = _media_type(headers)
    if "/" not in media_type:
        return bool(_MARKUP.match(body))
    return media_type in ("text/html", XHTML)


def decode(headers: Headers, body: bytes, url: str | None = None) -> tuple[str, str]:
    """The name of the body's encoding, and its text as HTML. Browsers take a hint from `url`, such as `.jp`."""
    encoding, text = html_to_unicode(content_type(headers), body, url=url)
    return encoding, _EMPTY_ELEMENT.sub(r"\g<0></\1>", text) if _media_type(headers) == XHTML else text


def header_links(headers: Headers) -> Iterator[dict[str, str]]:
    """Each link of the Link headers (RFC 8288), with the attributes that a <link> element would have."""
    for value in values_of(headers, "link"):
        text = value.encode("latin-1", "replace").decode("utf-8", "replace")
        for target, parameters in _LINK.findall(text):
            # The first of a repeated parameter counts.
            link = {name.lower(): quoted or bare for name, quoted, bare in reversed(_PARAMETER.findall(parameters))}
            if "anchor" not in link:  # with an anchor, the link is about some other resource
                yield link | {"href": target}
