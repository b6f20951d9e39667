"""An alert as blocks of plain text, shortened until it is within a service's limit."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from django.utils.translation import gettext as _

from knugi.alerts.content import EXAMPLES, one_line
from knugi.alerts.wording import evidence, other_causes

T = TypeVar("T")


class TextBlock(NamedTuple):
    """Only `lines` may hold crawled text. `link` leads to the console, and `label` names it."""

    heading: str = ""
    lines: tuple[str, ...] = ()
    link: str = ""
    label: str = ""


def fitted(alert: dict[str, Any], build: Callable[[list[TextBlock]], T], fits: Callable[[T], bool]) -> T:
    """Example pages go first, and then the last causes. Every heading stays, and counts what is left out."""
    for pages in _ever_shorter(sum(len(section["causes"]) for section in alert["sections"])):
        if fits(message := build(list(_blocks(alert, pages)))):
            break
    return message


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _ever_shorter(causes: int) -> Iterator[list[int]]:
    """For each cause that is listed, the number of its pages."""
    yield [EXAMPLES] * causes
    yield [1] * causes
    for others in reversed(range(causes)):
        yield [1] + [0] * others
    yield [0]
    yield []


def _blocks(alert: dict[str, Any], pages: list[int]) -> Iterator[TextBlock]:
    for section in alert["sections"]:
        yield TextBlock(section["heading"])
        listed = list(zip(section["causes"], pages, strict=False))
        pages = pages[len(listed) :]
        for cause, count in listed:
            lines = [cause["label"], *evidence(cause | {"pages": cause["pages"][:count]})]
            yield TextBlock("", tuple(map(one_line, lines)), cause["link"], _("Details"))
        if more := section["more_causes"] + len(section["causes"]) - len(listed):
            yield TextBlock(lines=(other_causes(more),))
    yield TextBlock(link=alert["link"], label=_("Open Knugi"))
