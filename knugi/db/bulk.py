"""Writing many rows. The ORM spends ten times as long building such statements as the database spends on them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

T = TypeVar("T")
M = TypeVar("M", bound=Model)


def batched(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def insert_rows(model: type[M], rows: Sequence[M]) -> None:
    """Like `bulk_create`, but the rows always get their ids. SQLite before 3.35 tells them only one at a time."""
    if connections[DEFAULT_DB_ALIAS].features.can_return_rows_from_bulk_insert:
        model._default_manager.bulk_create(rows)
    else:
        for row in rows:
            row.save_base(force_insert=True)


def update_rows(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Like `bulk_update`, for fields of one table."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    quote, meta = connection.ops.quote_name, rows[0]._meta
    fields: list[Field] = [field for field in meta.fields if field.name in names]
    assignments = ", ".join(f"{quote(str(field.column))} = %s" for field in fields)
    values = [[*(f.get_db_prep_save(getattr(row, f.attname), connection) for f in fields), row.pk] for row in rows]
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {quote(meta.db_table)} SET {assignments} WHERE id = %s", values)
