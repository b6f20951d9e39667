"""Requests to webhooks and to the heartbeat's monitor. Their URLs are secrets of a sort, and so are never quoted."""

import json
import logging
import re
from contextlib import closing
from typing import Any
from urllib.parse import unquote, urlencode

from knugi.alerts.content import one_line
from knugi.alerts.sender import RecipientOutcome, Unreachable
from knugi.audit.codes import cause_words
from knugi.hosts.client import make_client
from knugi.messages import Message
from knugi.models import AppSettings
from knugi.models.alerts import Fate
from knugi.net.fetch import Fetch

logger = logging.getLogger(__name__)

_PING_SECONDS = 5.0
# The statuses under 500 that ask for another try.
_TRY_AGAIN = (408, 425, 429)


def post_json(url: str, payload: dict[str, Any], timeout: float) -> RecipientOutcome:
    return _post(url, json.dumps(payload, ensure_ascii=False), "application/json", {}, timeout)


def post_form(url: str, fields: dict[str, str], secret_headers: dict[str, str], timeout: float) -> RecipientOutcome:
    return _post(url, urlencode(fields), "application/x-www-form-urlencoded", secret_headers, timeout)


def _post(url: str, body: str, content_type: str, secret_headers: dict[str, str], timeout: float) -> RecipientOutcome:
    """Raises `Unreachable` when another try may end differently."""
    with closing(make_client(timeout)) as client:
        fetch = client.post(url, body.encode(), {"Content-Type": content_type, **secret_headers})
    if not (trouble := _trouble_with(fetch, *secret_headers.values())):
        return RecipientOutcome(Fate.SENT)
    if fetch.cause or fetch.final_status in _TRY_AGAIN or (fetch.final_status or 0) >= 500:
        raise Unreachable(trouble, fetch.retry_after, rate_limited=fetch.final_status == 429)
    return RecipientOutcome(Fate.REFUSED, trouble)


def ping_monitor() -> None:
    """Tell an outside monitor that a pass was made, so that it can notice when none is."""
    if url := AppSettings.load().heartbeat_url:
        with closing(make_client(_PING_SECONDS)) as client:
            fetch = client.get(url, max_bytes=1024, truncate=True)
        if trouble := _trouble_with(fetch):
            logger.warning("The heartbeat URL was not reached. %s", trouble)


def _trouble_with(fetch: Fetch, *secrets: str) -> Message | None:
    if fetch.ok:
        return None
    if fetch.cause:
        return cause_words(fetch.cause, fetch.detail)
    if reason := _reason(fetch, secrets):
        return Message("It answered with status %(status)s: %(reason)s", status=fetch.final_status, reason=reason)
    return Message("It answered with status %(status)s.", status=fetch.final_status)


def _reason(fetch: Fetch, secrets: tuple[str, ...]) -> str:
    """The start of the answer's body, without its tags and without any secret or part of the URL that it may echo."""
    secret = set(re.findall(r"\w{4,}", " ".join([fetch.url, unquote(fetch.url), *secrets]).lower()))
    text = re.sub(r"<[^<>]*>", " ", fetch.body.decode(errors="replace").replace(fetch.url, "…"))
    return one_line(re.sub(r"\w+", lambda word: "…" if word[0].lower() in secret else word[0], unquote(text)))
