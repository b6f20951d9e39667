"""Queries that read every page while someone waits."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def scanning() -> Iterator[None]:
    """PostgreSQL would spend up to a second on compiling such a query, and use one core if it expects many rows."""
    if connection.vendor != "postgresql":
        yield
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL jit = off")
        cursor.execute("SET LOCAL parallel_tuple_cost = 0.001")
        yield
