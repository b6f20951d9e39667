"""One writer at a time, on either database."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import connection, models, transaction

LOCK_KEY = int.from_bytes(b"knugi")

_fence: ContextVar[Callable[[], None] | None] = ContextVar("fence", default=None)


@contextmanager
def exclusive() -> Iterator[None]:
    """A transaction that no other `exclusive` one overlaps, in any process. Keep it short, and off the network.

    SQLite has a single writer anyway. Asking the same of PostgreSQL leaves the queue one set of races to
    think about, and makes ids commit in order, which incremental exports rely on.
    """
    is_outermost = not connection.in_atomic_block
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                # The timeout frees the lock from a process that froze or lost its network while holding it.
                cursor.execute(
                    "SELECT set_config('idle_in_transaction_session_timeout', '15s', true), pg_advisory_xact_lock(%s)",
                    [LOCK_KEY],
                )
        if is_outermost and (check := _fence.get()):
            check()
        yield


@contextmanager
def fenced_by(check: Callable[[], None]) -> Iterator[None]:
    """Begin each of this thread's `exclusive` transactions with `check`, which raises to forbid the writing."""
    token = _fence.set(check)
    try:
        yield
    finally:
        _fence.reset(token)


class ExclusiveDelete(models.Model):
    """For rows that a live crawl refers to: they go between two of its transactions, never during one."""

    class Meta:
        abstract = True

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        with exclusive():
            return super().delete(*args, **kwargs)
