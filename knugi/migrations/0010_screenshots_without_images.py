from typing import Any

from django.db import migrations, models


def mark_renderings(apps: Any, schema_editor: Any) -> None:
    """The browser now draws more of a page, and what only that shows must be no change."""
    pages = apps.get_model("knugi", "Page").objects
    earlier = pages.filter(memory__view__in=("rendered", "sampled", "plain")).only("memory").order_by("pk")
    last = 0
    while batch := list(earlier.filter(pk__gt=last)[:500]):
        for page in batch:
            if page.memory.pop("view") != "plain":  # a plain page is now one that was never rendered
                page.memory["view"] = "outdated"
        pages.bulk_update(batch, ["memory"])
        last = batch[-1].pk


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0009_unlisted_search"),
    ]

    operations = [
        migrations.AddField(
            model_name="screenshot",
            name="with_images",
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.RunPython(mark_renderings, migrations.RunPython.noop),
    ]
