from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def pass_over_closed_pages(apps: Any, schema_editor: Any) -> None:
    """A site that has long been closed to search is no launch mistake to alert anyone to."""
    closed = apps.get_model("knugi", "Finding").objects.filter(code__in=("noindex", "blocked", "canonical_elsewhere"))
    closed.filter(resolved_at=None, alerting=0).update(alerting=1)


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0015_held_pages"),
    ]

    operations = [
        migrations.CreateModel(
            name="PageText",
            fields=[
                (
                    "page",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="text",
                        serialize=False,
                        to="knugi.page",
                    ),
                ),
                ("prose", models.IntegerField()),
                ("linked", models.IntegerField()),
                ("pieces", models.BinaryField()),
                ("script", models.CharField(blank=True, max_length=10)),
                ("garbled", models.SmallIntegerField()),
                ("asks_password", models.BooleanField()),
                ("drawn_by_script", models.BooleanField()),
                ("layout", models.IntegerField()),
                ("amount", models.IntegerField()),
                ("fingerprint", models.IntegerField(db_index=True)),
                ("excerpt", models.TextField(blank=True)),
                ("rewritten_at", models.DateTimeField(null=True)),
            ],
            options={
                "db_table": "page_texts",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RepeatedText",
            fields=[
                (
                    "product",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="knugi.product",
                    ),
                ),
                ("in_a_group", models.JSONField(default=list)),
                ("across_groups", models.JSONField(default=list)),
                ("menus", models.IntegerField(default=0)),
            ],
            options={
                "db_table": "repeated_texts",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="finding",
            name="last_good_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="finding",
            name="widespread",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="page",
            name="marked_as_key",
            field=models.BooleanField(db_default=False, default=False, verbose_name="key page"),
        ),
        migrations.AlterField(
            model_name="page",
            name="outcome",
            field=models.CharField(
                blank=True,
                choices=[
                    ("fetched", "Fetched"),
                    ("robots_blocked", "Blocked by robots.txt"),
                    ("address_blocked", "Address not allowed"),
                    ("challenged", "Challenged by a firewall"),
                    ("timeout", "Timed out"),
                    ("too_large", "Too large"),
                    ("error", "Error"),
                ],
                max_length=20,
                verbose_name="outcome",
            ),
        ),
        migrations.AlterField(
            model_name="result",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("fetched", "Fetched"),
                    ("robots_blocked", "Blocked by robots.txt"),
                    ("address_blocked", "Address not allowed"),
                    ("challenged", "Challenged by a firewall"),
                    ("timeout", "Timed out"),
                    ("too_large", "Too large"),
                    ("error", "Error"),
                ],
                max_length=20,
                verbose_name="outcome",
            ),
        ),
        migrations.CreateModel(
            name="PageGroup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("pattern", models.CharField(max_length=2048)),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="page_groups",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "verbose_name": "page group",
                "verbose_name_plural": "page groups",
                "db_table": "page_groups",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="page",
            name="group",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="pages",
                to="knugi.pagegroup",
                verbose_name="page group",
            ),
        ),
        migrations.CreateModel(
            name="CodeSeverity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=50, verbose_name="code")),
                (
                    "severity",
                    models.CharField(
                        choices=[("error", "Error"), ("warning", "Warning"), ("notice", "Notice")],
                        max_length=10,
                        verbose_name="severity",
                    ),
                ),
                (
                    "product",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="code_severities",
                        to="knugi.product",
                        verbose_name="product",
                    ),
                ),
            ],
            options={
                "db_table": "code_severities",
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("product", "code"), name="one_severity_per_code")],
            },
        ),
        migrations.RunPython(pass_over_closed_pages, migrations.RunPython.noop),
    ]
