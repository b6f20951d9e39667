"""Slack: plain text."""

import html
from typing import Any

from knugi.alerts.wording import as_text


def payload(alert: dict[str, Any]) -> dict[str, Any]:
    """Slack reads mentions and disguised links in angle brackets, and would fetch every URL for a preview."""
    text = html.escape(f"{alert['headline']}\n{as_text(alert)}", quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
