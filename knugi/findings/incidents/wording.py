"""An incident's reach and outcome in the active language, for the report and a cause's page."""

from datetime import timedelta
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext_lazy

from knugi.findings.wording import count_words
from knugi.models import Finding, IncidentState
from knugi.models.fields import say

_OUTCOMES = {
    Finding.State.RESOLVED.value: pgettext_lazy("monthly report", "Fixed"),
    Finding.State.OPEN.value: pgettext_lazy("monthly report", "Not yet fixed"),
    Finding.State.ACCEPTED.value: pgettext_lazy("monthly report", "Left as intended"),
    Finding.State.CLOSED.value: pgettext_lazy("monthly report", "No longer tracked"),
}


def incident_row(state: IncidentState) -> dict[str, Any]:
    """What a table shows of it."""
    found, ended = state.incident.found_at, state.ended_at
    return {
        "reach": reach_words(state, state.subjects),
        "found": found,
        "ended": ended,
        "took": duration(ended - found) if ended and state.is_fixed else "",
        "outcomes": [(name, _OUTCOMES[name], count) for name, count in state.outcomes.items()],
    }


def reach_words(state: IncidentState, count: int) -> str:
    """`count` of its subjects. A sample's count is never passed off as the whole."""
    subjects = say(count_words(state.incident.code, state.incident.subject_kind, count))
    if not state.sample_of:
        return subjects
    return _("%(subjects)s, sampled from %(size)s") % {"subjects": subjects, "size": f"{state.sample_of:,}"}


def duration(span: timedelta) -> str:
    minutes = max(1, round(span / timedelta(minutes=1)))
    hours, days = round(minutes / 60), round(minutes / 1440)
    if minutes < 90:
        return ngettext("%(n)s minute", "%(n)s minutes", minutes) % {"n": minutes}
    if hours < 48:
        return ngettext("%(n)s hour", "%(n)s hours", hours) % {"n": hours}
    return ngettext("%(n)s day", "%(n)s days", days) % {"n": days}
