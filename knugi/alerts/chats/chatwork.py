"""Chatwork: its bracket notation, with whatever may be crawled inside [code]."""

from typing import Any

from knugi.alerts.chats.blocks import TextBlock, fitted, utf16_length

# Far fewer than Chatwork takes, since it shows a message whole.
MAX_CHARACTERS = 10_000

# The notation has no escape, so no tag may be left standing: not [toall], and not [/code].
_WIDE_BRACKETS = str.maketrans("[]", "［］")


def body(alert: dict[str, Any]) -> str:
    def build(blocks: list[TextBlock]) -> str:
        title = alert["subject"].translate(_WIDE_BRACKETS)
        return f"[info][title]{title}[/title]" + "\n".join(map(_notation, blocks)) + "[/info]"

    return fitted(alert, build, lambda text: utf16_length(text) <= MAX_CHARACTERS)


def _notation(block: TextBlock) -> str:
    lines = "\n".join(block.lines).translate(_WIDE_BRACKETS)
    return block.heading + (lines and f"[code]{lines}[/code]") + (block.link and f"{block.label}: {block.link} ")
