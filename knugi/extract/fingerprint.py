"""A number that changes when a page's code does, and not with its text."""

import re
from collections.abc import Iterator
from zlib import crc32

from knugi.extract.facts import HEADER, PageFacts

_ELEMENT = re.compile(
    rb"<(?:(script|style)\b([^>]*+)>?((?:[^<]++|<(?!/\1))*+)(?:</\1)?|(link|base|html|body)\b([^>]*+))", re.I
)
_ATTRIBUTE = re.compile(
    rb"""\b(?:src|href|rel|type|media|integrity|crossorigin|style|onload|hidden|disabled|defer|async)\b"""
    rb"""(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|\S*+))?""",
    re.I,
)
# What may differ at each request: a time in an address, a script's data, and a generated name in a style.
_TIME = re.compile(rb"(?<=[?=])\d{8,}")
_DATA = re.compile(rb""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|[\d\s,.:-]++""")
_GENERATED = re.compile(rb"\b(?=[a-zA-Z_]*+\d)\w{5,}+")
_OF_CACHES = (f"{HEADER}cache-control", f"{HEADER}vary")


def fingerprint(body: bytes, facts: PageFacts) -> int:
    """Of a page's scripts, styles and headers. It is a sum, so one edit moves those of all pages by the same amount."""
    named = facts.get("named", {}).items()
    headers = (f"{name}{value}".encode() for name, value in named if name.startswith(HEADER) and name not in _OF_CACHES)
    return sum(map(crc32, {*headers, *_code_in(body)}))


def _code_in(body: bytes) -> Iterator[bytes]:
    for name, attributes, content, other, its_attributes in _ELEMENT.findall(body):
        tag = _TIME.sub(b"", b"".join(_ATTRIBUTE.findall(attributes or its_attributes)))
        if name.lower() == b"style":
            yield tag + _GENERATED.sub(b"", content)
        elif name and not re.search(rb"type=.?(?:application/[\w+]*json|text/[\w-]*(?:template|html))", tag):
            yield tag + _DATA.sub(b"", content)
        elif other and (other.lower() != b"link" or re.search(rb"stylesheet|modulepreload|onload", tag)):
            yield tag
