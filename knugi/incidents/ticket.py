"""An incident as a ticket for a developer, in Markdown and the active language."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext as _

from knugi.audit.codes import advice
from knugi.incidents.describing import Incident
from knugi.models.fields import say

# Markup, and what trackers would make a mention, a reference or a link of.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]")
_ACTIVE = re.compile(r"(\S*(?:@|://|www\.)[!-~]*)", re.ASCII)


def ticket(incident: Incident, urls: Sequence[str], link: str) -> str:
    """`urls` are a few of the affected addresses, and `link` leads to them all."""
    example = incident.example
    lines = [
        f"# {_text(say(incident.headline))}",
        "",
        f"- {_('Product')}: {_text(example.product.name)}",
        f"- {_('Cause')}: {_text(say(incident.title))} ({_code(example.code)})",
        f"- {_('When')}: {say(incident.window(dated=True))}",
        "",
        f"## {_('Example')}",
        "",
        *([_code(example.url), ""] if example.url else []),
        # In a quotation's code span, since the sentence holds crawled text and may begin with it.
        f"> {_code(example.detail)}",
        "",
    ]
    for field, before, after in incident.differences:
        lines += [
            f"**{_text(say(field))}**",
            "",
            f"- {_('Before')}: {_code(before)}",
            f"- {_('After')}: {_code(after)}",
            "",
        ]
    if urls:
        lines += [f"## {_('Affected addresses')}", "", *(f"- {_code(url)}" for url in urls)]
        if (more := incident.findings - len(urls)) > 0:
            lines.append("- " + _("and %(count)s more") % {"count": f"{more:,}"})
        lines.append("")
    lines += [f"## {_('What to do')}", "", _text(say(advice(example.code, example.key))), "", f"<{link}>"]
    return "\n".join(lines)


def _text(text: str) -> str:
    pieces = _ACTIVE.split(" ".join(text.split()))
    return "".join(_code(piece) if n % 2 else _MARKUP.sub(r"\\\g<0>", piece) for n, piece in enumerate(pieces))


def _code(text: str) -> str:
    """A code span, whose fence is longer than any run of backticks in it."""
    if not (text := " ".join(text.split())):
        return _("(none)")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"
