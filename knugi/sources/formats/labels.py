"""Telling a label after an address from the rest of an address that has a space in it."""

import re
from collections.abc import Sequence

_WORDS = re.compile(r"(\S+?)[,;:]?\s+(.*)", re.S)
# One plain space may be part of a name, but these set a label apart.
_CLEAR_GAP = re.compile(r"\S*(?:\s\s|[^\S \u3000]|[/,;:]\s|\.(?:html?|php|pdf)\s|\s[-–—|:：]\s|\s[(（【\[])")
# The end of a path or a query: a file's extension, a folder or a parameter.
_REST = re.compile(
    r"\.(?:html?|php|aspx?|jsp|pdf|docx?|xlsx?|pptx?|csv|txt|zip|jpe?g|png|gif)$|[?&]\w+=|\S/$|^[a-z\d-]+/[a-z]"
)


def readings(text: str) -> Sequence[str]:
    """The addresses with which the text may start, the shorter first: one, two if it is in doubt, or none."""
    if not (match := _WORDS.fullmatch(text)):
        return [text]
    address, rest = match.groups()
    last_part = re.split("[/=]", address)[-1]
    if re.search(r"[,;]\D", last_part):  # a row of a table among plain lines, or a name such as `Paris,Texas`
        return []
    if address.count("/") == 2 or (_CLEAR_GAP.match(text) and not _is_numbered_file(rest)):
        return [address]
    if _REST.search(rest):
        return [text]
    is_slug = last_part.isascii() and last_part == last_part.lower()
    if is_slug and (rest[:1].isupper() or not rest.isascii()):  # `/about Company`
        return [address]
    if "?" in address and not last_part.isdigit():  # the words of a search
        return [text]
    return [address, text]  # `/red shoes` or `/wiki/New York`


def _is_numbered_file(rest: str) -> bool:
    """As in `report (2).pdf`."""
    return bool(re.fullmatch(r"\(\d+\)\.\w+", rest))


def without_label(text: str) -> str | None:
    """The address in a table's cell, or None where its end cannot be told. In doubt it is the whole cell."""
    return next(reversed(readings(text)), None)


def are_labelled(lines: Sequence[str]) -> bool:
    """Whether a plain list's URLs have labels as a rule: most have text after them, and some of that is surely one."""
    spaced = [line for line in lines if _WORDS.fullmatch(line)]
    return 2 * len(spaced) > len(lines) and any(
        len(found := readings(line)) == 1 and found[0] != line for line in spaced
    )
