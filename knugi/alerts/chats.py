"""An alert in the form that each chat service takes, within that service's limit."""

import html
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.utils.translation import gettext as _

from knugi.alerts.content import EXAMPLES, one_line
from knugi.alerts.wording import Alert, as_text, evidence, in_brief, named_products, other_causes

SLACK_CHARACTERS = 40_000
TEAMS_BYTES = 24_000  # of about 28 KB, with what Teams adds itself
GOOGLE_CHAT_BYTES = 30_000  # of 32,000
GOOGLE_CHAT_WIDGETS = 100
DISCORD_CHARACTERS = 2000
CHATWORK_CHARACTERS = 10_000  # far fewer than Chatwork takes, since it shows a message whole

_DISCORD_SUPPRESS_EMBEDS = 4
# A zero-width space at these places keeps a URL, a domain or an e-mail address from being taken for one.
_INSIDE_AN_ADDRESS = re.compile(r"(?<=:)(?=//)|(?<=\w)(?=\.\w)")
# Chatwork's notation has no escape, so no tag may be left standing: not [toall], and not [/code].
_WIDE_BRACKETS = str.maketrans("[]", "［］")

T = TypeVar("T")


class _Block(NamedTuple):
    """Only `lines` may hold crawled text. `link` leads to the console, and `label` names it."""

    heading: str = ""
    lines: tuple[str, ...] = ()
    link: str = ""
    label: str = ""


def _blocks(alert: Alert) -> Iterator[_Block]:
    """The last one is the link to the inbox."""
    if names := named_products(alert):
        yield _Block(lines=(names,))
    for section in alert["sections"]:
        yield _Block(section["heading"])
        for cause in section["causes"]:
            yield _Block("", tuple(map(one_line, [cause["label"], *evidence(cause)])), cause["link"], _("Details"))
        if more := section["more_causes"]:
            yield _Block(lines=(other_causes(alert, more),))
    yield _Block(link=alert["link"], label=_("Open Knugi"))


def _fitted(alert: Alert, build: Callable[[Alert], T], fits: Callable[[T], bool]) -> T:
    for shorter in _ever_shorter(alert):
        if fits(message := build(shorter)):
            break
    return message


def _ever_shorter(alert: Alert) -> Iterator[Alert]:
    """Example pages go first, and then the last causes. Every heading stays, and counts what is left out."""
    causes = sum(len(section["causes"]) for section in alert["sections"])
    if alert["digest"]:
        # The names of many products would take the room of the news.
        yield alert
        yield from (in_brief(alert, lines) | {"products": []} for lines in range(causes, 0, -1))
    yield _cut(alert, [EXAMPLES] * causes)
    yield _cut(alert, [1] * causes)
    for others in reversed(range(causes)):
        yield _cut(alert, [1] + [0] * others)
    yield _cut(alert, [0])
    yield _cut(alert, [])
    yield _cut(alert, []) | {"products": []}


def _cut(alert: Alert, pages: list[int]) -> Alert:
    """`pages` has the number of pages to keep for each cause that stays."""
    sections = []
    for section in alert["sections"]:
        kept = [cause | {"pages": cause["pages"][:n]} for cause, n in zip(section["causes"], pages, strict=False)]
        pages = pages[len(kept) :]
        more = section["more_causes"] + len(section["causes"]) - len(kept)
        sections.append(section | {"causes": kept, "more_causes": more})
    return alert | {"sections": sections}


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def slack_payload(alert: Alert) -> dict[str, Any]:
    """Plain text. Slack reads mentions and disguised links in angle brackets, and would fetch a preview of each URL."""

    def build(alert: Alert) -> str:
        return html.escape(f"{alert['headline']}\n{as_text(alert)}", quote=False)

    text = _fitted(alert, build, lambda text: _utf16_length(text) <= SLACK_CHARACTERS)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def teams_payload(alert: Alert) -> dict[str, Any]:
    """An Adaptive Card for a Workflows webhook, which answers 202 even to what it then drops."""

    def build(alert: Alert) -> dict[str, Any]:
        *blocks, inbox = _blocks(alert)
        card = {
            "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
            "type": "AdaptiveCard",
            "version": "1.2",
            "msteams": {"width": "Full"},
            "body": [_teams_text(alert["headline"], weight="bolder", size="medium"), *_teams_elements(blocks)],
            # A button works in every client, as a link on a run of text may not.
            "actions": [{"type": "Action.OpenUrl", "title": inbox.label, "url": inbox.link}],
        }
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
        return {"type": "message", "attachments": [attachment]}

    # Teams counts the size of a message in UTF-16.
    return _fitted(alert, build, lambda card: 2 * _utf16_length(json.dumps(card, ensure_ascii=False)) <= TEAMS_BYTES)


def _teams_elements(blocks: list[_Block]) -> Iterator[dict[str, Any]]:
    for block in blocks:
        if block.heading:
            yield _teams_text(block.heading, weight="bolder") | {"separator": True}
        for number, line in enumerate(block.lines):
            yield _teams_text(line) | ({"spacing": "none"} if number else {})
        if block.link:
            action = {"type": "Action.OpenUrl", "url": block.link}
            yield _teams_text(block.label, color="accent", selectAction=action) | {"spacing": "none"}


def _teams_text(text: str, **style: Any) -> dict[str, Any]:
    """A TextRun reads no Markdown, as a TextBlock would. It does read {{DATE(…)}}, and Teams knows <at> tags."""
    plain = re.sub(r"\{(?=\{)", "{ ", text).replace("<", "＜")
    return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": plain, **style}]}


def google_chat_payload(alert: Alert) -> dict[str, Any]:
    """A card, whose text is HTML and so can be escaped, as that of a plain message cannot.

    Google Chat refuses any field that it does not know. `fallbackText` is what a notification shows.
    """

    def build(alert: Alert) -> list[dict[str, Any]]:
        return [{"textParagraph": {"text": _html(block)}} for block in (_Block(alert["headline"]), *_blocks(alert))]

    def message(widgets: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "fallbackText": _unlinked(alert["headline"]).replace("<", "＜"),
            "cardsV2": [{"cardId": "alert", "card": {"sections": [{"widgets": widgets}]}}],
        }

    def fits(widgets: list[dict[str, Any]]) -> bool:
        size = len(json.dumps(message(widgets), ensure_ascii=False).encode())
        return size <= GOOGLE_CHAT_BYTES and len(widgets) <= GOOGLE_CHAT_WIDGETS

    return message(_fitted(alert, build, fits))


def _html(block: _Block) -> str:
    heading, *lines = (html.escape(_unlinked(text), quote=False) for text in (block.heading, *block.lines))
    link = block.link and f'<a href="{block.link}">{block.label}</a>'
    return "<br>".join(filter(None, [heading and f"<b>{heading}</b>", *lines, link]))


def _unlinked(text: str) -> str:
    return _INSIDE_AN_ADDRESS.sub("\N{ZERO WIDTH SPACE}", text)


def discord_address(url: str) -> str:
    """Without `wait`, Discord answers 204 even for a message that it drops. Under /slack it reads Slack's form."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query)) | {"wait": "true"}
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/slack"), query=urlencode(query)).geturl()


def discord_payload(alert: Alert) -> dict[str, Any]:
    """Markdown, with whatever may be crawled set as code."""

    def build(alert: Alert) -> str:
        return "\n".join([f"`{_code(alert['headline'])}`", *map(_markdown, _blocks(alert))])

    content = _fitted(alert, build, lambda text: _utf16_length(text) <= DISCORD_CHARACTERS)
    return {"content": content, "allowed_mentions": {"parse": []}, "flags": _DISCORD_SUPPRESS_EMBEDS}


def _markdown(block: _Block) -> str:
    heading = block.heading and f"**{block.heading}**"
    lines = "\n".join(["```", *map(_code, block.lines), "```"]) if block.lines else ""
    return heading + lines + (block.link and f"[{block.label}](<{block.link}>)")


def _code(text: str) -> str:
    """Nothing is read inside code, and nothing escapes the backtick that ends it."""
    return text.replace("`", "｀")


def chatwork_body(alert: Alert) -> str:
    """Chatwork's bracket notation, with whatever may be crawled inside [code]."""

    def build(alert: Alert) -> str:
        title = alert["subject"].translate(_WIDE_BRACKETS)
        return f"[info][title]{title}[/title]" + "\n".join(map(_brackets, _blocks(alert))) + "[/info]"

    return _fitted(alert, build, lambda text: _utf16_length(text) <= CHATWORK_CHARACTERS)


def _brackets(block: _Block) -> str:
    lines = "\n".join(block.lines).translate(_WIDE_BRACKETS)
    return block.heading + (lines and f"[code]{lines}[/code]") + (block.link and f"{block.label}: {block.link} ")
