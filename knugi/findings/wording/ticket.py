"""A cause as a ticket for a developer, in Markdown, where crawled text must stay text."""

import re
from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _

from knugi.audit.codes import advice
from knugi.findings.wording.describing import Description
from knugi.models.fields import say
from knugi.models.spot_checks import IntruderSign
from knugi.net.urls import with_defanged

# Markup, and what trackers would make a mention, a reference or a link of.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]")
_ACTIVE = re.compile(r"(\S*(?:@|://|www\.)[!-~]*)", re.ASCII)


def ticket(description: Description, urls: Sequence[str], link: str) -> str:
    """`urls` are a few of the affected addresses, and `link` leads to them all."""
    example = description.example
    facts = {
        _("Product"): escaped(example.product.name),
        _("Cause"): f"{escaped(say(description.title))} ({code_span(example.code)})",
        _("When"): say(description.window(dated=True)),
    }
    if description.stake:
        facts[_("At stake")] = escaped(say(description.stake.dated_words))
    blocks = ["# " + escaped(say(description.headline)), _facts(facts), "## " + _("Example")]
    blocks += [code_span(text) for text in (example.url, example.detail) if text]
    for field, before, after in description.differences:
        blocks += ["### " + escaped(say(field)), _facts({_("Before"): code_span(before), _("After"): code_span(after)})]
    if urls:
        items = [*map(code_span, urls)]
        if (more := description.findings - len(urls)) > 0:
            items.append(_("and %(count)s more") % {"count": f"{more:,}"})
        blocks += ["## " + _("Affected addresses"), _list(items)]
    blocks += ["## " + _("What to do"), escaped(say(advice(example.code, example.key)))]
    sites = IntruderSign.objects.filter(product=example.product_id).sites()
    return with_defanged("\n\n".join(blocks), sites) + f"\n\n<{link}>"


def _facts(facts: dict[str, str]) -> str:
    return _list(f"{name}: {value}" for name, value in facts.items())


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def escaped(text: str) -> str:
    pieces = _ACTIVE.split(" ".join(text.split()))
    return "".join(code_span(piece) if n % 2 else _MARKUP.sub(r"\\\g<0>", piece) for n, piece in enumerate(pieces))


def code_span(text: str) -> str:
    """A code span, whose fence is longer than any run of backticks in it."""
    if not (text := " ".join(text.split())):
        return _("(none)")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"
