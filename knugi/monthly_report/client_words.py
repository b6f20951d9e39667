"""Findings in words for a reader who has no console. Most keep the console's own."""

from knugi.audit import codes
from knugi.findings.wording import headlines
from knugi.messages import Message
from knugi.models import Finding

_PASSWORD = Message("The page asks for a password. If search engines should find it, make it public.")


def title(finding: Finding) -> Message:
    if words := codes.CODES[finding.code].client_title:
        return words.filled(key=finding.key)
    return headlines.title(finding.code, finding.key, regression=bool(finding.last_good_at))


def advice(code: str, key: str) -> Message:
    return (
        _PASSWORD
        if (code, key) == ("http_error", "401")
        else codes.CODES[code].client_advice or codes.advice(code, key)
    )
