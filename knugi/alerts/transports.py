"""One message in the form that its channel takes."""

from typing import Any

from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import translation

from knugi.alerts.chats import chatwork, discord, google_chat, slack, teams
from knugi.alerts.outcome import Outcomes, RecipientOutcome
from knugi.alerts.requesting import post_form, post_json
from knugi.alerts.smtp import send_by_smtp, sender_domain
from knugi.alerts.wording import as_text, in_words
from knugi.models.alerts import Channel, Delivery


def transmit(delivery: Delivery, channel: Channel, recipients: list[str], timeout: float, patience: float) -> Outcomes:
    """Raises `Unreachable`. No reason holds the URL or a password."""
    with translation.override(channel.language):
        alert = in_words(delivery)
        if channel.kind == Channel.Kind.EMAIL:
            return send_by_smtp(_mail(alert, delivery, channel), recipients, timeout, patience)
        return dict.fromkeys(recipients, _post(alert, channel, timeout))


def _post(alert: dict[str, Any], channel: Channel, timeout: float) -> RecipientOutcome:
    url = channel.target
    match channel.service:
        case Channel.Kind.CHATWORK:
            return post_form(url, {"body": chatwork.body(alert)}, {"X-ChatWorkToken": channel.token}, timeout)
        case Channel.Kind.DISCORD:
            url, payload = discord.address(url), discord.payload(alert)
        case Channel.Kind.GOOGLE_CHAT:
            payload = google_chat.payload(alert)
        case Channel.Kind.SLACK:
            payload = slack.payload(alert)
        case Channel.Kind.TEAMS:
            # A flow of the user's own, which reads the JSON, has the same kind of address as one that posts to Teams.
            payload = (alert if channel.kind == Channel.Kind.WEBHOOK else {}) | teams.payload(alert)
        case _:
            payload = alert
    return post_json(url, payload, timeout)


def _mail(alert: dict[str, Any], delivery: Delivery, channel: Channel) -> EmailMultiAlternatives:
    headers = {
        # The same on every try, so that a mailbox can drop a copy that a crash caused.
        "Message-ID": f"<knugi.{delivery.pk}.{delivery.created_at:%Y%m%d%H%M%S%f}@{sender_domain()}>",
        "Auto-Submitted": "auto-generated",
    }
    mail = EmailMultiAlternatives(alert["headline"], as_text(alert), to=channel.recipients, headers=headers)
    mail.attach_alternative(render_to_string("knugi/alerts/email.html", {"alert": alert}), "text/html")
    return mail
