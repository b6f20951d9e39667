"""A query on SQLite: a read-only connection of its own, under an authorizer."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from django.db import connection

from knugi.jobs.sql.statement import MAX_BYTES, Selection, Statement, rejected, too_slow
from knugi.models.query_views import VIEWS, column_list
from knugi.tasks.work import Work

_HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_STEPS_BETWEEN_LOOKS = 10_000


@contextmanager
def select(statement: Statement, values: Sequence[Any], seconds: int, most: int, work: Work) -> Iterator[Selection]:
    sql = statement.numbered(":p")
    bound = {f"p{place}": _as_in_views(value) for place, value in enumerate(values, 1)}
    deadline = time.monotonic() + seconds
    interruptions: list[Exception] = []

    def must_stop() -> bool:
        try:
            work.progress()
            if time.monotonic() > deadline:
                raise too_slow(seconds)
        except Exception as error:  # SQLite would swallow it
            interruptions.append(error)
        return bool(interruptions)

    uri = f"{Path(connection.settings_dict['NAME']).absolute().as_uri()}?mode=ro"
    try:
        _compile_against_views_alone(sql, bound)
        with closing(sqlite3.connect(uri, uri=True, timeout=seconds)) as database:
            database.text_factory = lambda data: data.decode(errors="replace")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_BYTES)
            database.set_authorizer(_authorize)
            database.set_progress_handler(must_stop, _STEPS_BETWEEN_LOOKS)
            cursor = database.execute(sql, bound)
            yield [column[0] for column in cursor.description], cursor
    except sqlite3.Error as error:
        raise (interruptions[0] if interruptions else rejected(error)) from None


def _as_in_views(value: Any) -> Any:
    return value.astimezone(UTC).isoformat(" ") if isinstance(value, datetime) else value


def _compile_against_views_alone(sql: str, bound: dict[str, Any]) -> None:
    """The authorizer takes a WITH clause that has a view's name for that view, and is not asked about USING.

    In a database that holds nothing but empty stand-ins for the views, no other table can be named at all.
    """
    with closing(sqlite3.connect(":memory:")) as empty:
        for view in VIEWS:
            empty.execute(f"CREATE TABLE {view} ({column_list(view)})")
        empty.set_authorizer(lambda action, table, *_: _verdict(action, table, readable=True))
        empty.execute(f"EXPLAIN {sql}", bound)


def _authorize(action: int, table: str | None, column: str | None, schema: str | None, inside: str | None) -> int:
    """A table of which no column is read, as in count(*), comes without the view that it stands in."""
    return _verdict(
        action, table, readable=not column or any((each or "").lower() in VIEWS for each in (table, inside))
    )


def _verdict(action: int, table: str | None, *, readable: bool) -> int:
    if action == sqlite3.SQLITE_READ:
        allowed = readable and not (table or "").lower().startswith(("sqlite_", "pragma_", "dbstat"))
    else:
        allowed = action in _HARMLESS
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
