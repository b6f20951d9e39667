"""A comparison's result, for screens, programs and gates."""

from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from knugi.audit import codes
from knugi.console_links import absolute_admin_url
from knugi.findings.wording.ticket import code_span, escaped
from knugi.messages import Message
from knugi.models import Finding, Task
from knugi.models.comparisons import Comparison
from knugi.models.fields import say
from knugi.net.urls import readable

_SUMMARY_EXAMPLES = 3


class CauseExample(NamedTuple):
    url: str
    staging_url: str
    detail: Message


class ComparisonCause(NamedTuple):
    code: str
    key: str
    severity: str
    accepted: bool
    pages: int
    headline: Message
    advice: Message
    examples: list[CauseExample]
    stake: Message | None = None

    @property
    def severity_label(self) -> str:
        return str(Finding.Severity(self.severity).label)


class ComparisonOutcome:
    """Of a task in any state. Until it has succeeded there are no causes and no pages."""

    def __init__(self, task: Task) -> None:
        self.task, self.address = task, task.options["address"]
        stored = Comparison.objects.filter(task=task, task__state=Task.State.SUCCEEDED).first()
        result = stored.result if stored else {}
        self.has_result = bool(stored)
        self.compared, self.not_compared = result.get("compared", 0), result.get("not_compared", 0)
        self.size = result.get("size", 0)
        self.reminders = [Message.load(each) for each in result.get("reminders", ())]
        self.notes = [Message.load(each) for each in result.get("notes", ())]
        self.causes = [_cause(**each) for each in result.get("causes", ())]
        self.site_changes = [
            each | {"headline": Message.load(each["headline"])} for each in result.get("site_changes", ())
        ]
        self.pages = [_page(each) for each in result.get("pages", ())]

    @property
    def error(self) -> Message | None:
        """Why a task that has ended has no result."""
        if self.has_result or self.task.is_live:
            return None
        if self.task.state == Task.State.SUCCEEDED:
            return Message("Its result is no longer kept.")
        return self.task.why_unsuccessful

    def why_failing(self, level: str = "error") -> Message | None:
        """What was not seen fails at any level."""
        grave = Finding.Severity.at_least(level)
        count = sum(cause.severity in grave and not cause.accepted for cause in self.causes)
        if count or self.not_compared:
            return Message(
                "Causes that fail the gate: %(count)s. Pages and files not compared: %(pages)s.",
                count=count,
                pages=self.not_compared,
            )
        return self.error

    def verdict(self, level: str = "error") -> str:
        return "pending" if self.task.is_live else "failed" if self.why_failing(level) else "passed"

    def as_json(self, level: str = "error") -> dict[str, Any]:
        return {
            "task": self.task.pk,
            "address": self.address,
            "verdict": self.verdict(level),
            "error": say(self.error) or None,
            "compared": self.compared,
            "not_compared": self.not_compared,
            "size": self.size,
            "causes": _plain(self.causes),
            "site_changes": _plain(self.site_changes),
            "reminders": _plain(self.reminders),
            "notes": _plain(self.notes),
            "pages": _plain(self.pages),
        }


def summary(outcome: ComparisonOutcome) -> str:
    """In Markdown and the active language, to read in a terminal or to paste into a pull request."""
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
        if cause.stake:
            lines.append(f"  - {escaped(say(cause.stake))}")
        for example in cause.examples[:_SUMMARY_EXAMPLES]:
            lines.append(f"  - {code_span(readable(example.staging_url))} {escaped(say(example.detail))}")
        lines.append(f"  - {escaped(say(cause.advice))}")
    if outcome.not_compared:
        reasons = [page["not_compared"] for page in outcome.pages if page["not_compared"]]
        lines.append(f"- **{_('Not compared')}**: {outcome.not_compared:,}")
        lines += [f"  - {escaped(say(reason))}" for reason in reasons[:_SUMMARY_EXAMPLES]]
    elif not outcome.causes:
        lines.append(_("Nothing would break."))
    if outcome.site_changes:
        lines += ["", f"### {_('Site changes')}", ""]
        lines += [f"- {escaped(say(each['headline']))}" for each in outcome.site_changes]
    if remarks := [*outcome.reminders, *outcome.notes]:
        lines += ["", *(f"> - {escaped(say(each))}" for each in remarks)]
    link = absolute_admin_url("compare", product_id=task.product_id, task=task.pk)
    return "\n".join([*lines, "", f"<{link}>"])


def _cause(headline: list[Any], examples: list[Any], stake: list[Any] | None = None, **values: Any) -> ComparisonCause:
    code, key = values["code"], values["key"]
    # A result of an earlier release has only production's addresses.
    told = [CauseExample(url, [url, *rest][-1], codes.sentence(code, key, each)) for url, each, *rest in examples]
    values["stake"] = Message.load(stake) if stake else None
    return ComparisonCause(headline=Message.load(headline), advice=_advice(code, key), examples=told, **values)


def _advice(code: str, key: str) -> Message:
    own = codes.CODES[code].staging_advice
    return own.get(key) or own.get("") or codes.advice(code, key)


def _page(row: dict[str, Any]) -> dict[str, Any]:
    return row | {
        "not_compared": row["not_compared"] and Message.load(row["not_compared"]),
        "breaks": [
            {"code": code, "key": key, "title": codes.title(code, key), "detail": codes.sentence(code, key, values)}
            for code, key, values in row["breaks"]
        ],
        "changes": [dict(zip(("field", "production", "staging"), each, strict=True)) for each in row["changes"]],
    }


def _plain(value: Any) -> Any:
    """With messages as text, and records as objects."""
    if isinstance(value, ComparisonCause | CauseExample):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return say(value) if isinstance(value, Message) else value
