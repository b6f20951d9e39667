from typing import Any

from django.db import migrations, models


def reword_stored_messages(apps: Any, schema_editor: Any) -> None:
    """A message no longer has a section of its own for pages that have left the source."""
    for delivery in list(apps.get_model("knugi", "Delivery").objects.filter(content__icontains='"left"')):
        sections: dict[str, Any] = {}
        for section in delivery.content:
            kind = "new" if section["kind"] == "left" else section["kind"]
            if kind in sections:
                sections[kind] |= {name: sections[kind][name] + section[name] for name in ("causes", "count", "items")}
            else:
                sections[kind] = section | {"kind": kind}
        delivery.content = list(sections.values())
        delivery.save(update_fields=["content"])


class Migration(migrations.Migration):
    dependencies = [("knugi", "0011_linked_pages_task")]

    operations = [
        migrations.RemoveField(model_name="toldcause", name="openings"),
        migrations.AddField(model_name="toldcause", name="endings", field=models.JSONField(default=list)),
        migrations.AddField(model_name="toldcause", name="growing", field=models.BooleanField(default=False)),
        migrations.RunPython(reword_stored_messages, migrations.RunPython.noop),
    ]
