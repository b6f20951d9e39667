"""Findings in words for a reader who has no console. Most keep the console's own."""

from knugi.audit import codes
from knugi.findings.wording import headlines
from knugi.messages import Message
from knugi.models import Incident

_PASSWORD = Message("The page asks for a password. If search engines should find it, make it public.")


def title(incident: Incident) -> Message:
    if words := codes.CODES[incident.code].client_title:
        return words.filled(key=incident.key)
    return headlines.title(incident.code, incident.key, regression=bool(incident.last_good_at))


def advice(code: str, key: str) -> Message:
    if (code, key) == ("http_error", "401"):
        return _PASSWORD
    return codes.CODES[code].client_advice or codes.advice(code, key)
