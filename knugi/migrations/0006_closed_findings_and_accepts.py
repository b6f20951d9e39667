from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def link_standing_accepts(apps: Any, schema_editor: Any) -> None:
    for standing in apps.get_model("knugi", "AcceptedCode").objects.all():
        covered = apps.get_model("knugi", "Finding").objects.filter(product=standing.product_id, code=standing.code)
        covered.filter(state="accepted").update(accepted_by=standing)


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0005_plain_page_indexes"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="acceptedcode",
            name="code_accepted_once",
        ),
        migrations.AddField(
            model_name="acceptedcode",
            name="key",
            field=models.CharField(blank=True, max_length=300),
        ),
        migrations.AddField(
            model_name="finding",
            name="accepted_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="findings",
                to="knugi.acceptedcode",
            ),
        ),
        migrations.AlterField(
            model_name="finding",
            name="state",
            field=models.CharField(
                choices=[("open", "Open"), ("resolved", "Resolved"), ("accepted", "Accepted"), ("closed", "Closed")],
                default="open",
                max_length=10,
                verbose_name="state",
            ),
        ),
        migrations.AlterField(
            model_name="finding",
            name="subject_kind",
            field=models.CharField(
                choices=[("page", "Page"), ("host", "Host"), ("source", "Source"), ("product", "Product")],
                default="page",
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="acceptedcode",
            constraint=models.UniqueConstraint(fields=("product", "code", "key"), name="cause_accepted_once"),
        ),
        migrations.RunPython(link_standing_accepts, migrations.RunPython.noop),
    ]
