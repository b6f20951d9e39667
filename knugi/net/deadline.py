"""One time limit for a whole attempt. A socket's own timeout restarts with every byte, so it cannot be that."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from knugi.net.fetch import Failure


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._start = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def remaining(self) -> float:
        """The seconds that are left. Raises a `Failure` when none are."""
        left = self._seconds - self.elapsed
        if left <= 0:
            raise self.missed()
        return left

    def missed(self) -> Failure:
        return Failure("timeout", f"No complete answer within {self._seconds:g} s")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time spent inside does not count."""
        elapsed = self.elapsed
        yield
        self._start = time.monotonic() - elapsed
