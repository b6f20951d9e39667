"""One message in the form that its channel takes."""

from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import translation

from knugi.alerts import chats
from knugi.alerts.requesting import post_form, post_json
from knugi.alerts.sender import Outcomes, Outgoing, RecipientOutcome
from knugi.alerts.smtp import send_by_smtp, sender_domain
from knugi.alerts.wording import Alert, as_text, in_brief, named_products, together
from knugi.models.alerts import Channel


def transmit(message: Outgoing, timeout: float, patience: float) -> Outcomes:
    """Raises `Unreachable`. No reason holds the URL or a password."""
    with translation.override(message.channel.language):
        alert = together(message.alerts, message.deliveries)
        if message.channel.kind == Channel.Kind.EMAIL:
            return send_by_smtp(_mail(_for_people(alert), message), message.recipients, timeout, patience)
        return dict.fromkeys(message.recipients, _post(alert, message.channel, timeout))


def _for_people(alert: Alert) -> Alert:
    return in_brief(alert) if alert["digest"] else alert


def _post(whole: Alert, channel: Channel, timeout: float) -> RecipientOutcome:
    url, alert = channel.target, _for_people(whole)
    match channel.service:
        case Channel.Kind.CHATWORK:
            return post_form(url, {"body": chats.chatwork_body(alert)}, {"X-ChatWorkToken": channel.token}, timeout)
        case Channel.Kind.DISCORD:
            url, payload = chats.discord_address(url), chats.discord_payload(alert)
        case Channel.Kind.GOOGLE_CHAT:
            payload = chats.google_chat_payload(alert)
        case Channel.Kind.SLACK:
            payload = chats.slack_payload(alert)
        case Channel.Kind.TEAMS:
            # A flow of the user's own, which reads the JSON, has the same kind of address as one that posts to Teams.
            payload = (whole if channel.kind == Channel.Kind.WEBHOOK else {}) | chats.teams_payload(alert)
        case _:
            payload = whole
    return post_json(url, payload, timeout)


def _mail(alert: Alert, message: Outgoing) -> EmailMultiAlternatives:
    first, *others = message.deliveries
    name = f"knugi.{first.pk}.{first.created_at:%Y%m%d%H%M%S%f}" + (f".{len(others)}.{others[-1].pk}" if others else "")
    # The id is the same on every try, so that a mailbox can drop a copy that a crash caused.
    headers = {"Message-ID": f"<{name}@{sender_domain()}>", "Auto-Submitted": "auto-generated"}
    mail = EmailMultiAlternatives(alert["headline"], as_text(alert), to=message.channel.recipients, headers=headers)
    template = "knugi/alerts/digest_email.html" if alert["digest"] else "knugi/alerts/email.html"
    page = render_to_string(template, {"alert": alert, "products": named_products(alert)})
    mail.attach_alternative(page, "text/html")
    return mail
