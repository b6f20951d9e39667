from typing import Any

from django.db import migrations, models
from django.db.models.functions import Concat


def name_hosts(apps: Any, schema_editor: Any) -> None:
    of_hosts = apps.get_model("knugi", "Finding").objects.filter(page=None)
    of_hosts.update(subject_kind="host", subject=Concat("key", models.Value("/")))


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0003_search_index_and_edits"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="finding",
            name="one_finding_per_host_problem",
        ),
        migrations.RemoveIndex(
            model_name="finding",
            name="findings_by_cause",
        ),
        migrations.AddField(
            model_name="finding",
            name="subject",
            field=models.CharField(blank=True, max_length=2048),
        ),
        migrations.AddField(
            model_name="finding",
            name="subject_kind",
            field=models.CharField(
                choices=[("page", "Page"), ("host", "Host"), ("source", "Source")], default="page", max_length=10
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                fields=[
                    "state",
                    "severity",
                    "product",
                    "code",
                    "key",
                    "from_first_crawl",
                    "opened_at",
                    "resolved_at",
                    "page",
                ],
                name="findings_by_cause",
            ),
        ),
        migrations.RunPython(name_hosts, migrations.RunPython.noop),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(
                condition=models.Q(("page__isnull", True), ("resolved_at__isnull", True)),
                fields=("product", "subject", "code", "key"),
                name="one_finding_per_other_problem",
            ),
        ),
    ]
