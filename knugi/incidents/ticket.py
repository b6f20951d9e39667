"""An incident as a ticket for a developer, in Markdown and the active language."""

from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _

from knugi.audit.codes import advice
from knugi.incidents.describing import Incident
from knugi.incidents.markdown import code_span, escaped
from knugi.models.fields import say


def ticket(incident: Incident, urls: Sequence[str], link: str) -> str:
    """`urls` are a few of the affected addresses, and `link` leads to them all."""
    example = incident.example
    facts = {
        _("Product"): escaped(example.product.name),
        _("Cause"): f"{escaped(say(incident.title))} ({code_span(example.code)})",
        _("When"): say(incident.window(dated=True)),
    }
    blocks = ["# " + escaped(say(incident.headline)), _facts(facts), "## " + _("Example")]
    blocks += [code_span(text) for text in (example.url, example.detail) if text]
    for field, before, after in incident.differences:
        blocks += ["### " + escaped(say(field)), _facts({_("Before"): code_span(before), _("After"): code_span(after)})]
    if urls:
        items = [*map(code_span, urls)]
        if (more := incident.findings - len(urls)) > 0:
            items.append(_("and %(count)s more") % {"count": f"{more:,}"})
        blocks += ["## " + _("Affected addresses"), _list(items)]
    blocks += ["## " + _("What to do"), escaped(say(advice(example.code, example.key))), f"<{link}>"]
    return "\n\n".join(blocks)


def _facts(facts: dict[str, str]) -> str:
    return _list(f"{name}: {value}" for name, value in facts.items())


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
