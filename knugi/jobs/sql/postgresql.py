"""A query on PostgreSQL: as a role that may read only the views, in a read-only transaction that is rolled back.

After SET ROLE, a statement could take the user's own rights back with set_config(). Inside a SECURITY DEFINER
function the server forbids that, so the statement runs to its end inside one that the role owns.
"""

import json
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from django.db import connection
from psycopg import sql

from knugi.jobs.sql.statement import MAX_BYTES, Selection, Statement, rejected, too_slow
from knugi.messages import Refusal
from knugi.models.query_views import reader_role
from knugi.tasks.work import Work

# Every role may read the catalogues, take advisory locks and run SQL that it builds from text, and only the server's
# superuser could revoke that. The names are refused even in quotes, so that no way of quoting can hide one.
_OPEN_TO_ALL = re.compile(
    r"""(?<![a-z_])(pg_\w+|information_schema|set_config|\w*_to_xml\w*|ts_stat|ts_rewrite|dblink\w*|u&")""",
    re.IGNORECASE,
)

# A cursor takes one statement only. The FETCH that finds no row gives one of nulls, which names the columns.
_FUNCTION = """
CREATE FUNCTION pg_temp.knugi_query(timestamptz, timestamptz, text, statement text, rows_left bigint, bytes_left bigint)
RETURNS SETOF text LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    answer refcursor; line record; written text;
BEGIN
    OPEN answer NO SCROLL FOR EXECUTE statement USING $1, $2, $3;
    LOOP
        FETCH answer INTO line;
        written := row_to_json(line);
        RETURN NEXT written;
        EXIT WHEN NOT FOUND OR rows_left < 0 OR bytes_left < 0;
        rows_left := rows_left - 1;
        bytes_left := bytes_left - octet_length(written);
    END LOOP;
    IF FOUND AND rows_left >= 0 THEN
        RAISE program_limit_exceeded;
    END IF;
END $$
"""


@contextmanager
def select(statement: Statement, values: Sequence[Any], seconds: int, most: int, work: Work) -> Iterator[Selection]:
    text = statement.numbered("$")
    if found := _OPEN_TO_ALL.search(text):
        raise Refusal("A query cannot hold “%(name)s”, not even in quotes.", name=found[0])
    parameters = connection.get_connection_params()
    with closing(psycopg.connect(**parameters)) as database, ThreadPoolExecutor(1) as pool:
        _take_role(database, seconds)
        call = "SELECT * FROM pg_temp.knugi_query(%s, %s, %s, %s, %s, %s)"
        running = pool.submit(database.execute, call, [*values, text, most, MAX_BYTES])
        try:
            while not wait([running], 0.2).done:
                work.progress()
            lines = [line for (line,) in running.result()]
        except psycopg.errors.QueryCanceled:
            raise too_slow(seconds) from None
        except psycopg.errors.ProgramLimitExceeded:
            raise Refusal("The query returns more than %(limit)s MB.", limit=MAX_BYTES // 2**20) from None
        except psycopg.Error as error:
            raise rejected(error.diag.message_primary or error) from None
        finally:
            if not running.done():
                database.cancel()
    yield [name for name, _ in _cells(lines.pop())], ([value for _, value in _cells(line)] for line in lines)


def _take_role(database: psycopg.Connection[Any], seconds: int) -> None:
    role, user = reader_role()
    try:
        database.execute(
            "SELECT set_config('search_path', quote_ident(current_schema()), true), "
            "set_config('TimeZone', 'UTC', true), set_config('statement_timeout', %s, true)",
            [f"{seconds}s"],
        )
        database.execute(sql.SQL("SET LOCAL ROLE {}").format(sql.Identifier(role)))
        database.execute("SELECT FROM v_products LIMIT 0")
        database.execute(_FUNCTION)
        database.execute("SET TRANSACTION READ ONLY")
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        raise Refusal(
            "Queries need a PostgreSQL role that Knugi could not set up (%(cause)s). Have the database's "
            'administrator run CREATE ROLE "%(role)s"; GRANT "%(role)s" TO "%(user)s"; and then run setup again.',
            cause=error.diag.message_primary,
            role=role,
            user=user,
        ) from None


def _cells(line: str) -> list[tuple[str, Any]]:
    """Read as pairs, since two columns may have one name. The row is the last object to be completed."""
    objects: list[list[tuple[str, Any]]] = []

    def remember(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        objects.append(pairs)
        return dict(pairs)

    json.loads(line, object_pairs_hook=remember)
    return objects[-1]
