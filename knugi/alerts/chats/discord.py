"""Discord: Markdown, with whatever may be crawled set as code."""

from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from knugi.alerts.chats.blocks import TextBlock, fitted, utf16_length

MAX_CHARACTERS = 2000
_SUPPRESS_EMBEDS = 4


def address(url: str) -> str:
    """Without `wait`, Discord answers 204 even for a message that it drops. Under /slack it reads Slack's form."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query)) | {"wait": "true"}
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/slack"), query=urlencode(query)).geturl()


def payload(alert: dict[str, Any]) -> dict[str, Any]:
    def build(blocks: list[TextBlock]) -> str:
        return "\n".join([f"`{_code(alert['headline'])}`", *map(_markdown, blocks)])

    content = fitted(alert, build, lambda text: utf16_length(text) <= MAX_CHARACTERS)
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def _markdown(block: TextBlock) -> str:
    heading = block.heading and f"**{block.heading}**"
    lines = "\n".join(["```", *map(_code, block.lines), "```"]) if block.lines else ""
    return heading + lines + (block.link and f"[{block.label}](<{block.link}>)")


def _code(text: str) -> str:
    """Nothing is read inside code, and nothing escapes the backtick that ends it."""
    return text.replace("`", "｀")
