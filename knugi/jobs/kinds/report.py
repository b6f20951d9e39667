"""Mail a product's report of the month before."""

from collections import defaultdict

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.utils import translation
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from knugi.alerts.content import one_line
from knugi.alerts.sender import Unreachable
from knugi.alerts.smtp import plain_mail, send_by_smtp
from knugi.jobs.kinds.base import Kind, Option
from knugi.messages import Message, Refusal
from knugi.models import Task
from knugi.models.alerts import Channel, Fate, email_addresses
from knugi.models.fields import say
from knugi.models.jobs import Job
from knugi.monthly_report.document import ReportDocument, make_report
from knugi.monthly_report.months import days_of, month_before, parse_month
from knugi.tasks.work import Work
from knugi.timing.days import day_span

_ANSWER_SECONDS, _MAIL_SECONDS = 30, 120


class MonthlyReport(Kind):
    options = {
        "to": Option(
            forms.CharField(
                label=_("Recipients"),
                max_length=2048,
                help_text=_("E-mail addresses, with commas between them. By default, the product’s e-mail channels."),
            ),
            "--to",
            metavar="ADDRESSES",
        ),
        "language": Option(
            forms.ChoiceField(
                label=_("Language"), choices=[("", _("That of each channel, or else English")), *settings.LANGUAGES]
            ),
            "--language",
        ),
    }
    required = {"product": _("A report needs a product.")}

    def check(self, job: Job) -> None:
        if not settings.KNUGI_MAIL_SERVER:
            raise Refusal("No mail server is set. Set KNUGI_EMAIL_URL.")
        if why := job.why_owner_may_not():
            raise ValidationError({"to": say(why)})
        if "to" in job.options:
            job.options["to"] = email_addresses(job.options["to"], "to")
        elif not Channel.objects.filter(product=job.product, kind=Channel.Kind.EMAIL).exists():
            raise ValidationError({"to": _("Name the recipients, since the product has no e-mail channel.")})

    def prepare(self, job: Job, task: Task) -> None:
        assert job.product
        month = month_before((task.scheduled_at or task.created_at).astimezone(job.zone).date())
        task.options["month"] = f"{month:%Y-%m}"
        # West of the job's time zone, the product's month may have some hours to go.
        end = day_span(days_of(month)[-1], job.product.schedule.zone)[1]
        if end > task.created_at and not task.by_hand:
            task.not_before = end


KIND = MonthlyReport()


def perform(work: Work) -> None:
    """Another attempt leaves out whoever has the report already."""
    task, troubles = work.task, []
    assert task.product
    served = task.output.setdefault("served", [])
    for language, addresses in _recipients(task).items():
        if not (waiting := [address for address in addresses if address not in served]):
            continue
        document = make_report(task.product, parse_month(task.options["month"]), language)
        with work.transaction():  # a task that was cancelled meanwhile ends here, and sends nothing
            pass
        try:
            outcomes = send_by_smtp(_mail(document, addresses, language), waiting, _ANSWER_SECONDS, _MAIL_SECONDS)
        except Unreachable as error:
            raise Refusal("%(reason)s", reason=error.reason) from None
        served += [address for address, outcome in outcomes.items() if outcome.fate in (Fate.SENT, Fate.UNCONFIRMED)]
        for address, outcome in outcomes.items():
            if outcome.fate == Fate.SENT:
                values = {"month": task.options["month"], "address": address}
                work.log(Message("The report of %(month)s was sent to %(address)s.", **values))
            else:
                values = {"address": address, "reason": outcome.reason}
                troubles.append(Message("The report did not reach %(address)s for certain. %(reason)s", **values))
                work.log(troubles[-1])
    if troubles:
        raise Refusal("%(reason)s", reason=troubles[0])


def _recipients(task: Task) -> dict[str, list[str]]:
    """By language."""
    chosen = task.options.get("language")
    if "to" in task.options:
        return {chosen or "en": task.options["to"].split(", ")}
    channels = Channel.objects.filter(product=task.product, kind=Channel.Kind.EMAIL)
    languages = {address: chosen or channel.language for channel in channels for address in channel.recipients}
    if not languages:
        raise Refusal("Name the recipients, since the product has no e-mail channel.")
    recipients = defaultdict(list)
    for address, language in languages.items():
        recipients[language].append(address)
    return recipients


def _mail(document: ReportDocument, addresses: list[str], language: str) -> EmailMessage:
    with translation.override(language):
        closing = gettext("The full report is attached. It opens in any browser, and prints on A4.")
    paragraphs = [one_line(document.title), "\n".join(document.summary), document.comment, closing, document.agency]
    body = "\n\n".join(filter(None, paragraphs)) + "\n"
    mail = plain_mail(document.title, body, addresses)
    mail.attach(document.file_name, document.html, "text/html")
    return mail
