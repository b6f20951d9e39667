"""Keeping SQLite's id counters through migrations.

A table that a migration rebuilds counts on from its highest id. It would thus hand out the ids of deleted rows again,
which the cursors of exports and of the API have already passed.
"""

from typing import Any

from django.db import connection, transaction
from django.db.models.signals import post_migrate, pre_migrate
from django.dispatch import receiver

_before_migrating: list[tuple[str, int]] = []


@receiver(pre_migrate)
def _remember(app_config: Any, plan: Any, **_: object) -> None:
    if app_config.label == "knugi" and plan and connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            is_new = not connection.introspection.table_names(cursor)
            _before_migrating[:] = [] if is_new else cursor.execute("SELECT name, seq FROM sqlite_sequence").fetchall()


@receiver(post_migrate)
def _restore(app_config: Any, **_: object) -> None:
    if app_config.label == "knugi" and _before_migrating:
        with transaction.atomic(), connection.cursor() as cursor:
            for table, last_id in _before_migrating:
                cursor.execute("UPDATE sqlite_sequence SET seq = MAX(seq, %s) WHERE name = %s", [last_id, table])
        _before_migrating.clear()
