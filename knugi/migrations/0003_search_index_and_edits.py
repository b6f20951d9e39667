from typing import Any

from django.db import migrations, models

# A search reads this instead of the table, which is several times the size. PostgreSQL bounds the size of an
# index's entries, so the model cannot declare it, and a migration that rebuilds the table has to make it again.
_INDEX = "CREATE INDEX pages_to_search ON pages (id, product_id, url, title, decoded_url)"


def add_index(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute(_INDEX)


def drop_index(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("DROP INDEX IF EXISTS pages_to_search")


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0002_host_index_and_shell_edits"),
    ]

    operations = [
        migrations.RunPython(add_index, drop_index),
        migrations.RenameModel("ShellEdit", "Edit"),
        migrations.AlterModelTable("Edit", "edits"),
        migrations.AddField("Edit", "username", models.TextField(default="")),
    ]
