"""Mail a product's report of the month before."""

from collections import defaultdict
from typing import NamedTuple

from django import forms
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.db.models import QuerySet
from django.utils import translation
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from knugi.alerts.content import one_line
from knugi.alerts.sender import Unreachable
from knugi.alerts.smtp import plain_mail, send_by_smtp
from knugi.jobs.kinds.base import Kind, Option
from knugi.messages import Message, Refusal
from knugi.models import Product, Task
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
                help_text=_(
                    "E-mail addresses, with commas between them. By default, the product’s and its client’s channels."
                ),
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
        elif not _channels(job.product).exists():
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


class _Readers(NamedTuple):
    """Those who share one mail. Only superusers may see the addresses of a client's channel, so the log names that."""

    language: str
    client_channel: str = ""


def perform(work: Work) -> None:
    """Another attempt leaves out whoever has the report already."""
    task, troubles = work.task, []
    assert task.product
    served = task.output.setdefault("served", [])
    for (language, client_channel), addresses in _recipients(task).items():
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
            shown = client_channel or address
            if outcome.fate == Fate.SENT:
                values = {"month": task.options["month"], "address": shown}
                work.log(Message("The report of %(month)s was sent to %(address)s.", **values))
            else:
                # A mail server's reason may quote the address.
                values = {"address": shown, "reason": "" if client_channel else outcome.reason}
                troubles.append(Message("The report did not reach %(address)s for certain. %(reason)s", **values))
                work.log(troubles[-1])
    if troubles:
        raise Refusal("%(reason)s", reason=troubles[0])


def _channels(product: Product | None) -> QuerySet[Channel]:
    """Its client's, and then its own. A channel for all products is the operator's, and gets no report."""
    channels = Channel.objects.listening_to(product).filter(kind=Channel.Kind.EMAIL)
    return channels.exclude(product=None, client="").order_by("-client", "id")


def _recipients(task: Task) -> dict[_Readers, list[str]]:
    chosen = task.options.get("language")
    if "to" in task.options:
        return {_Readers(chosen or "en"): task.options["to"].split(", ")}
    by_address = {
        address: _Readers(chosen or channel.language, str(channel) if channel.client else "")
        for channel in _channels(task.product)
        for address in channel.recipients
    }
    if not by_address:
        raise Refusal("Name the recipients, since the product has no e-mail channel.")
    recipients = defaultdict(list)
    for address, readers in by_address.items():
        recipients[readers].append(address)
    return recipients


def _mail(document: ReportDocument, addresses: list[str], language: str) -> EmailMessage:
    with translation.override(language):
        closing = gettext("The full report is attached. It opens in any browser, and prints on A4.")
    paragraphs = [one_line(document.title), "\n".join(document.summary), document.comment, closing, document.agency]
    body = "\n\n".join(filter(None, paragraphs)) + "\n"
    mail = plain_mail(document.title, body, addresses)
    mail.attach(document.file_name, document.html, "text/html")
    return mail
