"""Writing many rows. The ORM spends ten times as long building such statements as the database spends on them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

T = TypeVar("T")
M = TypeVar("M", bound=Model)
# What an older SQLite takes in one statement.
_MOST_VALUES = 999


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


def insert_values(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row has plain values for the columns. One that a unique index refuses is left out."""
    connection = connections[DEFAULT_DB_ALIAS]
    quote = connection.ops.quote_name
    into = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    places = f"({', '.join(['%s'] * len(columns))})"
    with connection.cursor() as cursor:
        for batch in batched(rows, _MOST_VALUES // len(columns)):
            statement = f"INSERT INTO {into} VALUES {', '.join([places] * len(batch))} ON CONFLICT DO NOTHING"
            cursor.execute(statement, list(chain.from_iterable(batch)))


def update_rows(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Like `bulk_update`, for fields of one table."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    fields: list[Field] = [field for field in rows[0]._meta.fields if field.name in names]
    values = [[*(f.get_db_prep_save(getattr(row, f.attname), connection) for f in fields), row.pk] for row in rows]
    update_values(type(rows[0]), [str(field.column) for field in fields], values)


def update_values(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row has plain values for the columns, and then its id."""
    connection = connections[DEFAULT_DB_ALIAS]
    quote = connection.ops.quote_name
    assignments = ", ".join(f"{quote(column)} = %s" for column in columns)
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {quote(model._meta.db_table)} SET {assignments} WHERE id = %s", rows)
