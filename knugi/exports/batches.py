"""Walking any selection of rows in constant memory."""

import tempfile
from array import array
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

from django.core.exceptions import EmptyResultSet
from django.db import connection, transaction
from django.db.models import QuerySet

BATCH = 900


def id_batches(queryset: QuerySet[Any]) -> Iterator[list[int]]:
    """The selected ids, lowest first.

    The selection is made once and kept in a file. Asked again for each batch, a filter that has an index of its
    own would sort all its rows every time, and a busy table would never end.
    """
    with tempfile.TemporaryFile() as file:
        for ids in _fetch(queryset.order_by("pk").values_list("pk")):
            array("q", ids).tofile(file)
        file.seek(0)
        while chunk := file.read(BATCH * array("q").itemsize):
            yield array("q", chunk).tolist()


def _fetch(ids: QuerySet[Any, Any]) -> Iterator[list[int]]:
    """On PostgreSQL the cursor lives inside one transaction, since a pooler keeps the connection for no longer."""
    try:
        sql, parameters = ids.query.sql_with_params()
    except EmptyResultSet:
        return
    one_transaction = transaction.atomic() if connection.vendor == "postgresql" else nullcontext()
    with one_transaction, connection.chunked_cursor() as cursor:
        cursor.execute(sql, parameters)
        while rows := cursor.fetchmany(BATCH):
            yield [pk for (pk,) in rows]
