"""The triggers that give a finding a new `revision` whenever its state or severity changes, whoever writes it.

A revision is drawn from the same counter as the findings' ids. So one number tells a reader how far they have come
through both new and changed findings. The triggers are made after every `migrate`, because SQLite drops them when a
migration rebuilds the table.
"""

from typing import Any

from django.db import connection, transaction
from django.db.models.signals import post_migrate, pre_migrate
from django.dispatch import receiver

from knugi.db.locking import LOCK_KEY

# The last condition keeps a stale instance that is saved whole from taking the revision back.
_CHANGED = "NEW.state <> OLD.state OR NEW.severity <> OLD.severity OR COALESCE(NEW.revision, 0) < OLD.revision"

_CREATE = {
    "sqlite": [
        f"""CREATE TRIGGER revise_finding AFTER UPDATE OF state, severity ON findings WHEN {_CHANGED} BEGIN
            UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'findings';
            UPDATE findings SET revision = (SELECT seq FROM sqlite_sequence WHERE name = 'findings') WHERE id = NEW.id;
        END""",
    ],
    "postgresql": [
        # The lock of `exclusive()` makes the numbers commit in order. It is taken before any row's, to avoid deadlocks.
        f"""CREATE FUNCTION lock_findings() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM pg_advisory_xact_lock({LOCK_KEY});
            RETURN NULL;
        END $$""",
        """CREATE TRIGGER lock_findings BEFORE INSERT OR UPDATE OF state, severity ON findings
            FOR EACH STATEMENT EXECUTE FUNCTION lock_findings()""",
        """CREATE FUNCTION revise_finding() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            NEW.revision := nextval(pg_get_serial_sequence('findings', 'id'));
            RETURN NEW;
        END $$""",
        f"""CREATE TRIGGER revise_finding BEFORE UPDATE OF state, severity ON findings
            FOR EACH ROW WHEN ({_CHANGED}) EXECUTE FUNCTION revise_finding()""",
    ],
}
_DROP = {
    "sqlite": "DROP TRIGGER IF EXISTS revise_finding",
    "postgresql": "DROP FUNCTION IF EXISTS lock_findings(), revise_finding() CASCADE",
}


@receiver(pre_migrate)
def _make_way(app_config: Any, plan: Any, **_: object) -> None:
    """A column that a trigger names can be neither altered nor dropped."""
    if app_config.label == "knugi" and plan:
        with connection.cursor() as cursor:
            cursor.execute(_DROP[connection.vendor])


@receiver(post_migrate)
def _create_triggers(app_config: Any, **_: object) -> None:
    if app_config.label != "knugi":
        return
    with transaction.atomic(), connection.cursor() as cursor:
        if not _has_revisions(cursor):
            return
        for statement in (_DROP[connection.vendor], *_CREATE[connection.vendor]):
            cursor.execute(statement)
        if connection.vendor == "sqlite":  # a `migrate` that was killed may have left the counter at the highest id
            cursor.execute(
                "UPDATE sqlite_sequence SET seq = MAX(seq, (SELECT COALESCE(MAX(revision), 0) FROM findings))"
                " WHERE name = 'findings'"
            )


def _has_revisions(cursor: Any) -> bool:
    """Not after a step back."""
    schema = connection.introspection
    columns = schema.get_table_description(cursor, "findings") if "findings" in schema.table_names(cursor) else []
    return any(column.name == "revision" for column in columns)
