"""An alert as it waits in the database: in no language yet. Sentences are dumped `Message`s."""

from collections.abc import Callable, Sequence
from typing import Any, NotRequired, TypedDict, TypeVar

from django.utils.text import Truncator

from knugi.messages import Message

MAX_CAUSES = 10
EXAMPLES = 3
_LONGEST_SENTENCE = 400

T = TypeVar("T")


class Example(TypedDict, total=False):
    url: str
    detail: list[Any]
    task: int


class Item(TypedDict):
    """One cause, which `count` pages or notices share."""

    code: str
    key: str
    title: list[Any]
    count: int
    examples: list[Example]
    # The count with what it counts, as in "2 files".
    amount: NotRequired[list[Any]]
    # How many errors with this cause are open.
    open: NotRequired[int]
    mid_crawl: NotRequired[bool]
    flapping: NotRequired[bool]
    notes: NotRequired[list[list[Any]]]
    advice: NotRequired[list[Any]]
    # The cause with its reach, when it happened, and the field, the before and the after on its first example.
    headline: NotRequired[list[Any]]
    window: NotRequired[list[Any]]
    differences: NotRequired[list[tuple[list[Any], str, str]]]
    # The console's screen for it, where its kind and its cause do not imply one.
    path: NotRequired[str]
    # In a digest, its sort key among the lines of other products.
    rank: NotRequired[list[Any]]


class Section(TypedDict):
    """`kind` is one that `wording.heading` knows. `items` are the first of its `causes`."""

    kind: str
    causes: int
    count: int
    items: list[Item]
    open: NotRequired[int]
    mid_crawl: NotRequired[bool]


def section_of(kind: str, causes: Sequence[T], count: Callable[[T], int], item: Callable[[T], Item]) -> Section:
    """The first of `causes` become items, and the rest are only counted."""
    items = [item(cause) for cause in causes[:MAX_CAUSES]]
    total = sum(each["count"] for each in items) + sum(map(count, causes[MAX_CAUSES:]))
    return Section(kind=kind, causes=len(causes), count=total, items=items)


def first_few(names: Sequence[str]) -> Message:
    """As in "a, b, c and 2 more"."""
    named = ", ".join(names[:EXAMPLES])
    if more := len(names[EXAMPLES:]):
        return Message("%(names)s and %(count)s more", names=named, count=more)
    return Message("%(names)s", names=named)


def one_line(text: str) -> str:
    """Crawled text must not start a line of its own, in a header or anywhere else."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    return Truncator(" ".join(printable.split())).chars(_LONGEST_SENTENCE)
