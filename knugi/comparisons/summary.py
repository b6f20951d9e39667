"""A result in Markdown and the active language, to read in a terminal or to paste into a pull request."""

from django.utils.translation import gettext as _

from knugi.comparisons.outcome import ComparisonOutcome
from knugi.console_links import absolute_admin_url
from knugi.findings.wording.ticket import code_span, escaped
from knugi.models.fields import say
from knugi.net.urls import readable

_EXAMPLES = 3


def summary(outcome: ComparisonOutcome) -> str:
    task = outcome.task
    names = {"address": code_span(readable(outcome.address)), "product": escaped(str(task.product))}
    lines = ["## " + _("%(address)s compared with %(product)s") % names, ""]
    if not outcome.has_result:
        return "\n".join([*lines, escaped(say(outcome.error))])
    counts = {"compared": f"{outcome.compared:,}", "size": f"{outcome.size:,}"}
    lines += [_("Pages compared: %(compared)s of %(size)s.") % counts, ""]
    for cause in outcome.causes:
        label = _("Accepted") if cause.accepted else cause.severity_label
        lines.append(f"- **{label}**: {escaped(say(cause.headline))} ({code_span(cause.code)})")
        for example in cause.examples[:_EXAMPLES]:
            lines.append(f"  - {code_span(readable(example.staging_url))} {escaped(say(example.detail))}")
        lines.append(f"  - {escaped(say(cause.advice))}")
    if outcome.not_compared:
        reasons = [page["not_compared"] for page in outcome.pages if page["not_compared"]]
        lines.append(f"- **{_('Not compared')}**: {outcome.not_compared:,}")
        lines += [f"  - {escaped(say(reason))}" for reason in reasons[:_EXAMPLES]]
    elif not outcome.causes:
        lines.append(_("Nothing would break."))
    if remarks := [*outcome.reminders, *outcome.notes]:
        lines += ["", *(f"> - {escaped(say(each))}" for each in remarks)]
    link = absolute_admin_url("compare", product_id=task.product_id, task=task.pk)
    return "\n".join([*lines, "", f"<{link}>"])
