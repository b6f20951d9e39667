"""What `itertools` lacks."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def interleave(*sources: Iterable[T]) -> Iterator[T]:
    """The first item of each, then the second of each, and so on until the longest ends. None is left out."""
    return (item for items in zip_longest(*sources) for item in items if item is not None)
