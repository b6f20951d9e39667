"""Microsoft Teams: an Adaptive Card for a Workflows webhook, which answers 202 even to what it then drops."""

import json
import re
from collections.abc import Iterator
from typing import Any

from knugi.alerts.chats.blocks import TextBlock, fitted

# Teams takes about 28 KB, with what it adds itself.
MAX_BYTES = 24_000


def payload(alert: dict[str, Any]) -> dict[str, Any]:
    def build(blocks: list[TextBlock]) -> dict[str, Any]:
        card = {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "msteams": {"width": "Full"},
            "body": [_text(alert["headline"], weight="bolder", size="medium"), *_elements(blocks)],
        }
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
        return {"type": "message", "attachments": [attachment]}

    # Teams counts the size of a message in UTF-16.
    return fitted(
        alert, build, lambda message: len(json.dumps(message, ensure_ascii=False).encode("utf-16")) <= MAX_BYTES
    )


def _elements(blocks: list[TextBlock]) -> Iterator[dict[str, Any]]:
    for block in blocks:
        if block.heading:
            yield _text(block.heading, weight="bolder") | {"separator": True}
        for number, line in enumerate(block.lines):
            yield _text(line) | ({"spacing": "none"} if number else {})
        if block.link:
            link = _text(block.label, color="accent", selectAction={"type": "Action.OpenUrl", "url": block.link})
            yield link | ({"spacing": "none"} if block.lines else {})


def _text(text: str, **style: Any) -> dict[str, Any]:
    """A TextRun reads no Markdown, as a TextBlock would. It does read {{DATE(…)}}, and Teams knows <at> tags."""
    plain = re.sub(r"\{(?=\{)", "{ ", text).replace("<", "＜")
    return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": plain, **style}]}
