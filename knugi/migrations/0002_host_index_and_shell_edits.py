import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ShellEdit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("message", models.TextField()),
            ],
            options={
                "db_table": "shell_edits",
                "default_permissions": (),
            },
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                models.F("product"),
                models.F("host"),
                models.Func(
                    output_field=models.IntegerField(),
                    template="CASE WHEN lastmod IS NULL THEN 0 WHEN lastmod <= good_at AND NOT leaving THEN 2 ELSE 1 END",
                ),
                models.F("checked_at"),
                condition=models.Q(("retired", False)),
                include=("lastmod", "good_at", "leaving"),
                name="pages_by_host",
            ),
        ),
        migrations.AddField(
            model_name="shelledit",
            name="product",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knugi.product"
            ),
        ),
    ]
