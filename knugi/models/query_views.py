"""The views that query jobs read, and PostgreSQL's role that may read nothing else. See docs/queries.md.

They are made after every `migrate`, and dropped before one that changes tables, which a view would hinder.
"""

from contextlib import suppress
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models.signals import post_migrate, pre_migrate
from django.dispatch import receiver

_PRODUCT = {"product": "products.name"}


def views() -> dict[str, tuple[dict[str, str], str]]:
    """Each view's columns with their expressions, and what it selects from."""
    return {
        "v_products": (
            _plain("p", "id", "name", "address") | _times("p", "created_at"),
            "products p WHERE NOT p.deleted",
        ),
        "v_pages": (
            _plain("p", "id")
            | _PRODUCT
            | _plain("p", "url", "title", "outcome", "status", "verdict", "retired")
            | _times("p", "added_at", "checked_at", "lastmod"),
            f"pages p {_kept('p')}",
        ),
        "v_runs": (
            _plain("t", "id")
            | _PRODUCT
            | {"job": "t.job_name"}
            | _plain("t", "trigger", "state", "total", "done")
            | _plain("r", "broken", "postponed")
            | _times("t", "started_at", "finished_at"),
            f"crawl_runs r JOIN tasks t ON t.id = r.id {_kept('t')}",
        ),
        "v_results": (
            _plain("r", "id", "run_id", "page_id")
            | _PRODUCT
            | _plain("p", "url")
            | _times("r", "checked_at")
            | _plain("r", "outcome", "status", "final_status", "verdict", "elapsed_ms", "size")
            | {name: f"COALESCE({_fact(name)}, '')" for name in ("title", "description", "canonical", "h1")}
            | {name: f"COALESCE(CAST({_fact(name)} AS boolean), FALSE)" for name in ("noindex", "jsonld_invalid")},
            f"crawl_results r JOIN pages p ON p.id = r.page_id {_kept('r')} LEFT JOIN facts f ON f.id = r.facts_id",
        ),
        "v_findings": (
            _plain("f", "id", "page_id")
            | _PRODUCT
            | {"url": "COALESCE(p.url, f.subject)"}
            | _plain("f", "code", "severity", "state")
            | _times("f", "opened_at", "resolved_at"),
            f"findings f {_kept('f')} LEFT JOIN pages p ON p.id = f.page_id",
        ),
        "v_changes": (
            _plain("c", "id", "page_id")
            | _PRODUCT
            | _plain("p", "url")
            | _plain("c", "field", "before", "after")
            | _times("c", "seen_at"),
            f"changes c JOIN pages p ON p.id = c.page_id {_kept('c')}",
        ),
    }


def _plain(table: str, *names: str) -> dict[str, str]:
    return {name: f'{table}."{name}"' for name in names}


def _times(table: str, *names: str) -> dict[str, str]:
    """SQLite keeps times as text in UTC, without saying so."""
    return {name: f"{table}.{name}" + (" || '+00:00'" if connection.vendor == "sqlite" else "") for name in names}


def _fact(name: str) -> str:
    return f"json_extract(f.data, '$.{name}')" if connection.vendor == "sqlite" else f"f.data ->> '{name}'"


def _kept(table: str) -> str:
    return f"JOIN products ON products.id = {table}.product_id AND NOT products.deleted"


def reader_role() -> tuple[str, str]:
    """The role for queries, and the database user. Roles belong to the whole server, so each user has its own."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_user")
        user: str = cursor.fetchone()[0]
    return f"{user.encode()[:56].decode(errors='ignore')}_reader", user


@receiver(pre_migrate)
def _make_way(app_config: Any, plan: Any, **_: object) -> None:
    if app_config.label == "knugi" and plan:
        _drop_views()


@receiver(post_migrate)
def _create_views(app_config: Any, **_: object) -> None:
    if app_config.label != "knugi" or not _schema_is_current():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        _drop_views()
        for name, (columns, source) in views().items():
            listed = ", ".join(f'{value} AS "{column}"' for column, value in columns.items())
            cursor.execute(f"CREATE VIEW {name} AS SELECT {listed} FROM {source}")
        if connection.vendor == "postgresql":
            _set_up_role(cursor)


def _schema_is_current() -> bool:
    """After a step back, the tables lack columns that the views name."""
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes("knugi"))


def _drop_views() -> None:
    with connection.cursor() as cursor:
        for name in views():
            cursor.execute(f"DROP VIEW IF EXISTS {name}")


def _set_up_role(cursor: Any) -> None:
    """A step fails where it was done before, or where the user may not do it. Only a query needs it, and says so."""
    cursor.execute("SELECT quote_ident(%s), quote_ident(current_schema())", [reader_role()[0]])
    role, schema = cursor.fetchone()
    for statement in (
        f"CREATE ROLE {role} NOLOGIN",
        f"GRANT {role} TO CURRENT_USER",
        f"GRANT USAGE ON SCHEMA {schema} TO {role}",
        f"GRANT SELECT ON {', '.join(views())} TO {role}",
    ):
        with suppress(DatabaseError), transaction.atomic():
            cursor.execute(statement)
