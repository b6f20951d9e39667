"""Telling a label after an address from the rest of an address that has a space in it."""

import re

_WORDS = re.compile(r"(\S+?)[,;:]?\s+(.*)", re.S)
# One plain space may be part of a file's name, but these set a label apart.
_CLEAR_GAP = re.compile(r"\S*(?:\s\s|[^\S ]|/ |\.(?:html?|php|pdf) | [-–—|:：] )")
# The end of a path or a query: a file's extension, a folder or a parameter.
_REST = re.compile(
    r"\.(?:html?|php|aspx?|jsp|pdf|docx?|xlsx?|pptx?|csv|txt|zip|jpe?g|png|gif)$|[?&]\w+=|\S/$|^[a-z\d-]+/[a-z]"
)


def without_label(text: str) -> str | None:
    """The address with which the text starts, or None where its end cannot be told."""
    if not (match := _WORDS.fullmatch(text)):
        return text
    address, rest = match.groups()
    last_part = re.split("[/=]", address)[-1]
    if re.search(r"[,;]\D", last_part):  # a row of a table among plain lines, or a name such as `Paris,Texas`
        return None
    if _CLEAR_GAP.match(text) or address.count("/") == 2:
        return address
    if _REST.search(rest):
        return text
    alike = last_part.isascii() == rest.isascii() and last_part[:1].isupper() == rest[:1].isupper()
    if alike and "?" in address and not last_part.isdigit():  # the words of a search
        return text
    return None if alike and rest[:1].isupper() else address  # `/wiki/New York` or `/About Company`
