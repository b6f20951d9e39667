"""Handing one message to a mail server or a webhook."""

import html
import json
import smtplib
import ssl
from contextlib import closing, suppress
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.core.mail.backends.smtp import EmailBackend
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.encoding import punycode

from knugi.alerts.requesting import trouble_with
from knugi.alerts.undelivered import Fault, Undelivered
from knugi.alerts.wording import as_text, in_words
from knugi.hosts.client import make_client
from knugi.messages import Message
from knugi.models.alerts import Channel, Delivery

_STATUSES_ABOUT_THE_BODY = (400, 413, 422)
_SMTP_FAULTS: dict[type, Fault] = {smtplib.SMTPDataError: "message", smtplib.SMTPRecipientsRefused: "recipients"}


def transmit(delivery: Delivery, channel: Channel, timeout: float) -> None:
    """Raises `Undelivered`, whose reason holds neither the URL nor a password."""
    with translation.override(channel.language):
        alert = in_words(delivery)
        if channel.kind == Channel.Kind.EMAIL:
            _mail(_letter(alert, delivery, channel), timeout)
        else:
            _post(channel.target, _for_slack(alert) if channel.kind == Channel.Kind.SLACK else alert, timeout)


def _for_slack(alert: dict[str, Any]) -> dict[str, Any]:
    """Slack reads mentions and disguised links in angle brackets, and would fetch every URL for a preview."""
    text = html.escape(f"[Knugi] {alert['product'] or ''}\n{as_text(alert)}", quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _post(url: str, payload: dict[str, Any], timeout: float) -> None:
    with closing(make_client(timeout)) as client:
        fetch = client.post(url, json.dumps(payload, ensure_ascii=False).encode(), {"Content-Type": "application/json"})
    if trouble := trouble_with(fetch):
        raise Undelivered(trouble, "message" if fetch.final_status in _STATUSES_ABOUT_THE_BODY else "endpoint")


def _letter(alert: dict[str, Any], delivery: Delivery, channel: Channel) -> EmailMultiAlternatives:
    domain = punycode(parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2])
    headers = {
        # The same on every try, so that a mailbox can drop a copy that a crash caused.
        "Message-ID": f"<knugi.{delivery.pk}.{delivery.created_at:%Y%m%d%H%M%S%f}@{domain}>",
        "Auto-Submitted": "auto-generated",
    }
    letter = EmailMultiAlternatives(alert["subject"], as_text(alert), to=channel.target.split(", "), headers=headers)
    letter.attach_alternative(render_to_string("knugi/alerts/email.html", {"alert": alert}), "text/html")
    return letter


def _mail(letter: EmailMultiAlternatives, timeout: float) -> None:
    if not settings.KNUGI_MAIL_SERVER:
        raise Undelivered(Message("No mail server is set. Set KNUGI_EMAIL_URL."))
    if not letter.recipients():
        raise Undelivered(Message("No superuser has an e-mail address."), "recipients")
    backend = EmailBackend(**settings.KNUGI_MAIL_SERVER, timeout=timeout)
    try:
        backend.ssl_context = ssl.create_default_context(cafile=settings.KNUGI_CA_BUNDLE or None)
        backend.open()
        backend.send_messages([letter])
    except smtplib.SMTPAuthenticationError as error:
        reason = Message("The mail server refused the user name or password (%(code)s).", code=error.smtp_code)
        raise Undelivered(reason) from None
    except OSError as error:
        reason = Message("The mail server did not take the message: %(error)s", error=ascii(error)[:300])
        raise Undelivered(reason, _SMTP_FAULTS.get(type(error), "endpoint")) from None
    finally:
        with suppress(OSError):  # a message that was taken is sent, however the farewell goes
            backend.close()
