"""What single headers mean. Their values are the bytes that were sent, read as Latin-1."""

import re
import string
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import quote

from knugi.messages import Refusal
from knugi.net.fetch import Failure
from knugi.net.urls import normalise

MAX_CONTENT_TYPE_LENGTH = 100
MAX_RETRY_AFTER_SECONDS = 7 * 24 * 3600.0

TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_MEDIA_TYPE = re.compile(rf"{TOKEN}/{TOKEN}")
_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")


def tokens(value: str) -> list[str]:
    """The words of a comma-separated list, in lower case."""
    return [word.strip() for word in value.lower().split(",")]


def media_type(values: list[str]) -> str:
    """The bare type in Content-Type. Of several, the last that is well formed counts, as in a browser."""
    for value in reversed(values):
        if found := _MEDIA_TYPE.match(value):
            return found[0].lower()[:MAX_CONTENT_TYPE_LENGTH]
    return ""


def redirect_target(location: str, base: str) -> str:
    """Where Location leads. Raw bytes are escaped as they are, so that a Shift_JIS path is asked for in Shift_JIS."""
    try:
        return normalise(quote(location, safe=string.printable, encoding="latin-1"), base)
    except Refusal as refusal:
        raise Failure("bad_redirect", f"Location: {refusal}") from None


def retry_after(value: str, date: str) -> float | None:
    """The seconds that Retry-After asks for. A time is measured from the server's own Date: its clock may be off."""
    if _SECONDS.fullmatch(value):
        seconds = float(value)
    elif until := _moment(value):
        seconds = (until - (_moment(date) or datetime.now(UTC))).total_seconds()
    else:
        return None
    return min(max(seconds, 0.0), MAX_RETRY_AFTER_SECONDS)


def _moment(value: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(value)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
