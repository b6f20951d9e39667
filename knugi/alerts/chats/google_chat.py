"""Google Chat: a card, whose text is HTML and so can be escaped, as that of a plain message cannot."""

import html
import json
import re
from typing import Any

from knugi.alerts.chats.blocks import TextBlock, fitted

MAX_BYTES = 30_000  # of 32,000

# A zero-width space at these places keeps a URL, a domain or an e-mail address from being taken for one.
_INSIDE_AN_ADDRESS = re.compile(r"(?<=:)(?=//)|(?<=\w)(?=\.\w)")


def payload(alert: dict[str, Any]) -> dict[str, Any]:
    """Google Chat refuses any field that it does not know. `fallbackText` is what a notification shows."""

    def build(blocks: list[TextBlock]) -> dict[str, Any]:
        widgets = [{"textParagraph": {"text": _paragraph(block)}} for block in (TextBlock(alert["headline"]), *blocks)]
        return {
            "fallbackText": _unlinked(alert["headline"]).replace("<", "＜"),
            "cardsV2": [{"cardId": "alert", "card": {"sections": [{"widgets": widgets}]}}],
        }

    return fitted(alert, build, lambda message: len(json.dumps(message, ensure_ascii=False).encode()) <= MAX_BYTES)


def _paragraph(block: TextBlock) -> str:
    lines = [f"<b>{_text(block.heading)}</b>"] if block.heading else []
    lines += map(_text, block.lines)
    if block.link:
        lines.append(f'<a href="{block.link}">{block.label}</a>')
    return "<br>".join(lines)


def _text(text: str) -> str:
    return html.escape(_unlinked(text), quote=False)


def _unlinked(text: str) -> str:
    return _INSIDE_AN_ADDRESS.sub("\N{ZERO WIDTH SPACE}", text)
