"""The views that query jobs read, and PostgreSQL's role that may read nothing else. See docs/reference/queries.md.

They are made after every `migrate`, and dropped before one that changes tables, which a view would hinder.
"""

from contextlib import suppress
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Func
from django.db.models.signals import post_migrate, pre_migrate
from django.dispatch import receiver

from knugi.models.columns import column, is_time
from knugi.models.findings import Change, Finding
from knugi.models.pages import Page, Result
from knugi.models.products import Product
from knugi.models.tasks import Run

# Each view's model, and its columns with spaces between them.
VIEWS: dict[str, tuple[Any, str]] = {
    "v_products": (Product, "id name address created_at"),
    "v_pages": (
        Page,
        "id product url title outcome status verdict retired added_at checked_at lastmod decoded_url"
        " clicks impressions",
    ),
    "v_runs": (Run, "id product job trigger state total done broken postponed started_at finished_at"),
    "v_results": (
        Result,
        "id run_id page_id product url checked_at outcome status final_status verdict elapsed_ms size"
        " title description canonical h1 noindex jsonld_invalid decoded_url",
    ),
    "v_findings": (Finding, "id page_id product url code severity state opened_at resolved_at decoded_url"),
    "v_changes": (Change, "id page_id product url field before after seen_at decoded_url"),
}


def column_list(view: str) -> str:
    return ", ".join(f'"{name}"' for name in VIEWS[view][1].split())


def _select(model: Any, names: str) -> str:
    # SQLite keeps times as text in UTC, without saying so.
    time = "%(expressions)s || '+00:00'" if connection.vendor == "sqlite" else "%(expressions)s"
    columns = [Func(name, template=time) if is_time(name) else column(model, name) for name in names.split()]
    sql, parameters = model.objects.kept().order_by().values_list(*columns).query.sql_with_params()
    return sql % tuple(map(connection.schema_editor().quote_value, parameters))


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
    if app_config.label != "knugi" or not schema_is_current():
        return
    with transaction.atomic(), connection.cursor() as cursor:
        _drop_views()
        for view, (model, names) in VIEWS.items():
            cursor.execute(f"CREATE VIEW {view} ({column_list(view)}) AS {_select(model, names)}")
        if connection.vendor == "postgresql":
            _set_up_role(cursor)


def schema_is_current() -> bool:
    """After a step back, the tables lack columns that the views name."""
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes("knugi"))


def _drop_views() -> None:
    with connection.cursor() as cursor:
        for name in VIEWS:
            cursor.execute(f"DROP VIEW IF EXISTS {name}")


def _set_up_role(cursor: Any) -> None:
    """A step fails where it was done before, or where the user may not do it. Only a query needs it, and says so."""
    cursor.execute("SELECT quote_ident(%s), quote_ident(current_schema())", [reader_role()[0]])
    role, schema = cursor.fetchone()
    for statement in (
        f"CREATE ROLE {role} NOLOGIN",
        f"GRANT {role} TO CURRENT_USER",
        f"GRANT USAGE ON SCHEMA {schema} TO {role}",
        f"GRANT SELECT ON {', '.join(VIEWS)} TO {role}",
    ):
        with suppress(DatabaseError), transaction.atomic():
            cursor.execute(statement)
