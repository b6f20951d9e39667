"""An alert as it waits in the database: in no language yet. Sentences are dumped `Message`s."""

from typing import Any, TypedDict

MAX_CAUSES = 10
EXAMPLES = 3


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


class Section(TypedDict):
    """`kind` is new, left, first, fixed, notice or test. `items` are the commonest of its `causes`."""

    kind: str
    causes: int
    count: int
    items: list[Item]
