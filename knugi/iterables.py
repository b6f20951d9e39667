"""What `itertools` lacks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def interleave(*sources: Iterable[T]) -> Iterator[T]:
    """The first item of each, then the second of each, and so on until the longest ends. None is left out."""
    return (item for items in zip_longest(*sources) for item in items if item is not None)


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of what both begin with."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
