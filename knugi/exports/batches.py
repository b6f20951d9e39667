"""Walking any selection of rows in constant memory."""

import tempfile
from array import array
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from knugi.db.bulk import batched

BATCH = 900


def id_batches(queryset: QuerySet[Any]) -> Iterator[list[int]]:
    """The selected ids, lowest first.

    The selection is made once and kept in a file. Asked again for each batch, a filter that has an index of its
    own would sort all its rows every time, and a busy table would never end.
    """
    with tempfile.TemporaryFile() as file:
        for ids in batched(queryset.order_by("pk").values_list("pk", flat=True).iterator(BATCH), BATCH):
            array("q", ids).tofile(file)
        file.seek(0)
        while chunk := file.read(BATCH * array("q").itemsize):
            yield array("q", chunk).tolist()
