"""Handling many rows. The ORM spends ten times as long building such statements as the database spends on them."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from operator import attrgetter
from types import NoneType
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import DateTimeField, Field, JSONField, Model, QuerySet
from django.db.models.base import ModelState

T = TypeVar("T")
M = TypeVar("M", bound=Model)
# What an older SQLite takes in one statement.
_MOST_VALUES = 999
# The drivers take these as they are.
_PLAIN_TYPES = frozenset((str, int, float, bool, bytes, NoneType))


def batched(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def in_batches(rows: QuerySet[Any], columns: Sequence[str], keep_alive: Callable[[], None]) -> Iterator[list[Any]]:
    """Each row's id and columns, the lowest id first. No query is open between two batches."""
    for ids in batched(array("q", rows.order_by("pk").values_list("pk", flat=True).iterator())):
        keep_alive()
        yield list(rows.model._default_manager.filter(pk__in=ids).order_by("pk").values_list("pk", *columns))


def new_row(model: type[M], /, **values: Any) -> M:
    """Like `model(**values)`, for rows that a crawl makes by the thousand. A relation is given by its id."""
    fixed, makers = _defaults(model)
    row = model.__new__(model)
    vars(row).update(fixed, **{name: make() for name, make in makers if name not in values}, **values)
    if len(vars(row)) != len(fixed):
        raise TypeError(f"{model.__name__} has no column for {values.keys() - fixed.keys()}")
    return row


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    """A blank row's attributes, and what makes those that each row needs its own of."""
    makers = [
        (field.attname, field.get_default)
        for field in model._meta.fields
        if field.has_default() and callable(field.default)
    ]
    return vars(model()), [*makers, ("_state", ModelState)]


def insert_rows(model: type[M], rows: Sequence[M]) -> None:
    """Like `bulk_create`, but the rows always get their ids. SQLite before 3.35 tells them only one at a time."""
    if connections[DEFAULT_DB_ALIAS].features.can_return_rows_from_bulk_insert:
        model._default_manager.bulk_create(rows)
    else:
        for row in rows:
            row.save_base(force_insert=True)


def insert_without_ids(rows: Sequence[Model], *, ignore_conflicts: bool = False) -> None:
    """Like `bulk_create`, for rows of one table that are not used afterwards. No field may be left to the database."""
    if rows:
        meta = rows[0]._meta
        fields: list[Field] = [field for field in meta.fields if field is not meta.auto_field]
        columns = [str(field.column) for field in fields]
        insert_values(type(rows[0]), columns, _plain_values(rows, fields), ignore_conflicts=ignore_conflicts)


def insert_values(
    model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], *, ignore_conflicts: bool
) -> None:
    """Each row has plain values for the columns. `ignore_conflicts` leaves out one that a unique index refuses."""
    connection = connections[DEFAULT_DB_ALIAS]
    quote = connection.ops.quote_name
    into = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    places = f"({', '.join(['%s'] * len(columns))})"
    on_conflict = " ON CONFLICT DO NOTHING" if ignore_conflicts else ""
    with connection.cursor() as cursor:
        for batch in batched(rows, _MOST_VALUES // len(columns)):
            statement = f"INSERT INTO {into} VALUES {', '.join([places] * len(batch))}{on_conflict}"
            cursor.execute(statement, list(chain.from_iterable(batch)))


def update_rows(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Like `bulk_update`, for fields of one table."""
    if not rows:
        return
    fields: list[Field] = [field for field in rows[0]._meta.fields if field.name in names]
    values = _plain_values(rows, [*fields, rows[0]._meta.pk])
    update_values(type(rows[0]), [str(field.column) for field in fields], values)


def update_values(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row has plain values for the columns, and then its id."""
    connection = connections[DEFAULT_DB_ALIAS]
    quote = connection.ops.quote_name
    assignments = ", ".join(f"{quote(column)} = %s" for column in columns)
    with connection.cursor() as cursor:
        cursor.executemany(f"UPDATE {quote(model._meta.db_table)} SET {assignments} WHERE id = %s", rows)


def delete_rows(model: type[Model], column: str, values: Iterable[int]) -> None:
    """Those with one of the values in the column, of a table that no other refers to."""
    connection = connections[DEFAULT_DB_ALIAS]
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        for batch in batched(values):
            places = ", ".join(["%s"] * len(batch))
            cursor.execute(f"DELETE FROM {quote(model._meta.db_table)} WHERE {quote(column)} IN ({places})", batch)


def _plain_values(rows: Sequence[Model], fields: Sequence[Field]) -> list[tuple[Any, ...]]:
    return list(zip(*(_column(field, list(map(attrgetter(field.attname), rows))) for field in fields), strict=True))


def _column(field: Field, values: list[Any]) -> list[Any]:
    plain = frozenset() if isinstance(field, JSONField) else _PLAIN_TYPES
    if plain.issuperset(map(type, values)):
        return values
    prepare: Callable[[Any], Any] = partial(field.get_db_prep_save, connection=connections[DEFAULT_DB_ALIAS])
    if isinstance(field, DateTimeField):  # the rows of one page share its time
        prepare = cache(prepare)
    return [each if type(each) in plain else prepare(each) for each in values]
