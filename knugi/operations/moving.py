"""Moving an installation from SQLite to PostgreSQL.

`dumpdata` would cut times to the millisecond, and `loaddata` forgets the ids of deleted rows, which incremental
exports must never see again. Here rows stream across as they are stored.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from knugi.messages import Refusal
from knugi.models import Product, Task


def move_from_sqlite(path: Path) -> dict[str, int]:
    """Fill the configured, unused PostgreSQL database, in one transaction. Returns the rows of each table."""
    if connection.vendor != "postgresql":
        raise Refusal("Set KNUGI_DATABASE_URL to the PostgreSQL database that is to be filled.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as source:
            source.execute("BEGIN")  # one snapshot for all tables
            applied = set(source.execute("SELECT app, name FROM django_migrations"))
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
            if applied != set(MigrationRecorder(connection).applied_migrations()):
                raise Refusal("%(path)s is from another version of Knugi. Run setup on it first.", path=str(path))
            with transaction.atomic(), connection.cursor() as cursor, connection.wrap_database_errors:
                return _fill(cursor, source)
    except sqlite3.Error as error:
        raise Refusal(
            "%(path)s cannot be read as a Knugi database: %(error)s", path=str(path), error=str(error)
        ) from None


def _fill(cursor: Any, source: sqlite3.Connection) -> dict[str, int]:
    # `setup` may have made its one admin, who gives way to the users that move in.
    if Product.objects.exists() or Task.objects.exists() or User.objects.count() > 1:
        raise Refusal("The PostgreSQL database is already in use, so it was left alone. Name an empty one.")
    tables = sorted(connection.introspection.django_table_names(only_existing=True, include_views=False))
    every_table = ", ".join(map(connection.ops.quote_name, tables))
    cursor.execute(f"TRUNCATE {every_table}")
    counts = {table: _copy(cursor, source, table) for table in tables}
    for table, last_id in source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0"):
        if table in counts:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last_id])
    cursor.execute(f"ANALYZE {every_table}")
    return counts


def _copy(cursor: Any, source: sqlite3.Connection, table: str) -> int:
    """COPY parses SQLite's forms as they are: 0 and 1, JSON text, hex UUIDs, and times in UTC, the session's zone."""
    quote = connection.ops.quote_name
    rows = source.execute(f"SELECT * FROM {quote(table)}")
    columns = ", ".join(quote(column[0]) for column in rows.description)
    with cursor.copy(f"COPY {quote(table)} ({columns}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
    return int(cursor.rowcount)
