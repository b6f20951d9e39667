"""Crawled text in Markdown, where it must stay text."""

import re

from django.utils.translation import gettext as _

# Markup, and what trackers would make a mention, a reference or a link of.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]")
_ACTIVE = re.compile(r"(\S*(?:@|://|www\.)[!-~]*)", re.ASCII)


def escaped(text: str) -> str:
    pieces = _ACTIVE.split(" ".join(text.split()))
    return "".join(code_span(piece) if n % 2 else _MARKUP.sub(r"\\\g<0>", piece) for n, piece in enumerate(pieces))


def code_span(text: str) -> str:
    """A code span, whose fence is longer than any run of backticks in it."""
    if not (text := " ".join(text.split())):
        return _("(none)")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"
