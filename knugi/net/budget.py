"""A limit on the requests that a piece of work may make."""

import threading


class OverBudget(Exception):
    """The request was not made."""


class Budget:
    """Any number of threads may spend from one."""

    def __init__(self, most: int, spent: int = 0) -> None:
        self.most = most
        self.spent = spent
        self._lock = threading.Lock()

    @property
    def left(self) -> int:
        return max(0, self.most - self.spent)

    def spend(self) -> None:
        with self._lock:
            if not self.left:
                raise OverBudget
            self.spent += 1

    def catch_up(self, most: int, spent: int) -> None:
        """With the stored figures, which other processes may have raised."""
        with self._lock:
            self.most, self.spent = most, max(self.spent, spent)
