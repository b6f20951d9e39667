"""One message in the form that its channel takes."""

import html
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.encoding import punycode

from knugi.alerts.outcome import Outcomes
from knugi.alerts.requesting import post_json
from knugi.alerts.smtp import send_letter
from knugi.alerts.wording import as_text, in_words
from knugi.models.alerts import Channel, Delivery


def transmit(delivery: Delivery, channel: Channel, recipients: list[str], timeout: float, patience: float) -> Outcomes:
    """Raises `Unreachable`. No reason holds the URL or a password."""
    with translation.override(channel.language):
        alert = in_words(delivery)
        if channel.kind == Channel.Kind.EMAIL:
            return send_letter(_letter(alert, delivery, channel), recipients, timeout, patience)
        payload = _for_slack(alert) if channel.kind == Channel.Kind.SLACK else alert
        return dict.fromkeys(recipients, post_json(channel.target, payload, timeout))


def _for_slack(alert: dict[str, Any]) -> dict[str, Any]:
    """Slack reads mentions and disguised links in angle brackets, and would fetch every URL for a preview."""
    text = html.escape(f"{alert['headline']}\n{as_text(alert)}", quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _letter(alert: dict[str, Any], delivery: Delivery, channel: Channel) -> EmailMultiAlternatives:
    domain = punycode(parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2])
    headers = {
        # The same on every try, so that a mailbox can drop a copy that a crash caused.
        "Message-ID": f"<knugi.{delivery.pk}.{delivery.created_at:%Y%m%d%H%M%S%f}@{domain}>",
        "Auto-Submitted": "auto-generated",
    }
    letter = EmailMultiAlternatives(alert["headline"], as_text(alert), to=channel.recipients, headers=headers)
    letter.attach_alternative(render_to_string("knugi/alerts/email.html", {"alert": alert}), "text/html")
    return letter
