"""Telling a chat service by the address that it hands out."""

import re

from knugi.messages import Refusal
from knugi.net.urls import normalise

_PATTERNS = {
    # Slack's other addresses, /triggers/ and /workflows/, take any JSON.
    "slack": r"hooks\.slack(-gov)?\.com/services/",
    "teams": r"[\w.-]+\.(webhook\.office\.com/|(logic\.azure\.com|api\.powerplatform\.com)(:443)?/(.*/)?workflows/)",
    "google_chat": r"chat\.googleapis\.com/",
    "discord": r"((ptb|canary)\.)?discord(app)?\.com/api/(v\d+/)?webhooks/",
    "chatwork": r"((www|api)\.)?chatwork\.com/",
}
_CHATWORK_ROOM = re.compile(rf"(?:https?://{_PATTERNS['chatwork']}(?:#!rid|v\d/rooms/)|rid)?(?P<room>[0-9]+)([-/].*)?")


def service_at(address: str) -> str:
    """The kind of channel that the address belongs to, or ""."""
    known = (kind for kind, pattern in _PATTERNS.items() if re.match(f"https?://{pattern}", address.strip(), re.I))
    return next(known, "")


def chatwork_endpoint(text: str) -> str:
    """From a room's number, its address in the browser, or the endpoint itself, which may be a gateway's."""
    if found := _CHATWORK_ROOM.fullmatch(text.strip()):
        return f"https://api.chatwork.com/v2/rooms/{found['room']}/messages"
    if re.search(r"/rooms/[0-9]+/messages$", text.strip()):
        return normalise(text)
    raise Refusal("Enter the Chatwork room’s address or its number.")
