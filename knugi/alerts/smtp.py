"""Handing a message to the mail server, step by step, since each recipient has a fate of its own."""

import re
import smtplib
import socket
import ssl
import time
from contextlib import suppress
from email.utils import make_msgid, parseaddr

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.core.mail.message import sanitize_address
from django.utils.encoding import punycode

from knugi.alerts.content import one_line
from knugi.alerts.sender import Outcomes, RecipientOutcome, Unreachable
from knugi.audit.codes import cause_words
from knugi.messages import Message, Refusal
from knugi.models.alerts import Fate
from knugi.net.sockets import trusting

_CAUSES = {
    ssl.SSLCertVerificationError: "certificate",
    ssl.SSLError: "tls",
    socket.gaierror: "dns",
    ConnectionRefusedError: "refused",
    TimeoutError: "timeout",
}


def sender_domain() -> str:
    """For a Message-ID, which would otherwise name this machine."""
    return punycode(parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2])


def plain_mail(subject: str, body: str, to: list[str]) -> EmailMessage:
    """One that is sent once, outside the outbox."""
    headers = {"Message-ID": make_msgid(domain=sender_domain()), "Auto-Submitted": "auto-generated"}
    return EmailMessage(one_line(subject), body, to=to, headers=headers)


def send_by_smtp(mail: EmailMessage, recipients: list[str], timeout: float, patience: float) -> Outcomes:
    """Each answer has `timeout` seconds. The last has `patience`, and so have all those before the message together."""
    if not settings.KNUGI_MAIL_SERVER:
        raise Unreachable(Message("No mail server is set. Set KNUGI_EMAIL_URL."))
    if not all(recipients):
        return {"": RecipientOutcome(Fate.REFUSED, Message("No superuser has an e-mail address."))}
    backend = EmailBackend(**settings.KNUGI_MAIL_SERVER, timeout=timeout)
    last_start = time.monotonic() + patience
    try:
        backend.ssl_context = trusting(settings.KNUGI_CA_BUNDLE or None)
        backend.open()
        server = backend.connection
        assert isinstance(server, smtplib.SMTP)
        server.ehlo_or_helo_if_needed()
        if (answer := server.mail(sanitize_address(mail.from_email, "utf-8")))[0] != 250:
            raise smtplib.SMTPResponseException(*answer)
        outcomes = {address: _outcome(*server.rcpt(sanitize_address(address, "utf-8"))) for address in recipients}
        if taken := [address for address, outcome in outcomes.items() if outcome.fate == Fate.SENT]:
            if time.monotonic() > last_start:  # the sender may walk away before the end, and then try again
                raise TimeoutError
            outcomes |= dict.fromkeys(taken, _hand_over(server, mail, patience))
        return outcomes
    except Refusal as refusal:
        raise Unreachable(refusal.message) from None
    except OSError as error:
        raise Unreachable(_in_words(error)) from None
    finally:
        with suppress(OSError):  # a message that was taken is sent, even if closing the connection fails
            backend.close()


def _hand_over(server: smtplib.SMTP, mail: EmailMessage, patience: float) -> RecipientOutcome:
    """`SMTP.data` would not say whether it failed before or after the server had the whole message."""
    text = re.sub(rb"(?m)^\.", b"..", mail.message().as_bytes(linesep="\r\n"))  # type: ignore[call-arg]
    if (answer := server.docmd("DATA"))[0] != 354:
        return _outcome(*answer)
    server.send(text.removesuffix(b"\r\n") + b"\r\n.\r\n")
    assert server.sock
    server.sock.settimeout(patience)
    try:
        return _outcome(*server.getreply())
    except OSError:
        reason = Message("The mail server got the whole message, and did not say whether it took it.")
        return RecipientOutcome(Fate.UNCONFIRMED, reason)


def _outcome(code: int, text: bytes) -> RecipientOutcome:
    if 200 <= code < 300:
        return RecipientOutcome(Fate.SENT)
    return RecipientOutcome(Fate.REFUSED if code >= 500 else Fate.WAITING, _answer(code, text))


def _answer(code: int, text: bytes | str) -> Message:
    words = one_line(text.decode(errors="replace") if isinstance(text, bytes) else text)
    return Message("The mail server answered %(code)s: %(words)s", code=code, words=words)


def _in_words(error: OSError) -> Message:
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return Message("The mail server refused the user name or password (%(code)s).", code=error.smtp_code)
    if isinstance(error, smtplib.SMTPResponseException):
        return _answer(error.smtp_code, error.smtp_error)
    if isinstance(error, smtplib.SMTPException) and not isinstance(error, smtplib.SMTPServerDisconnected):
        return Message("The mail server does not offer the encryption or the login that KNUGI_EMAIL_URL asks for.")
    # smtplib reports a timeout as a lost connection.
    first = error.__context__ if isinstance(error, smtplib.SMTPServerDisconnected) else error
    cause = next((name for kind, name in _CAUSES.items() if isinstance(first, kind)), "no_answer")
    return Message("The mail server was not reached. %(cause)s", cause=cause_words(cause))
