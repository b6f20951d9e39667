import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0005_changes_visitors_and_clicks"),
    ]

    operations = [
        migrations.CreateModel(
            name="ListChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("page", models.BigIntegerField()),
                ("url", models.CharField(max_length=2048)),
            ],
            options={
                "db_table": "list_changes",
                "default_permissions": (),
            },
        ),
        migrations.RemoveField(
            model_name="linksummary",
            name="last_page",
        ),
        migrations.AddField(
            model_name="leftout",
            name="pattern",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="page",
            name="pattern",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="leftout",
            index=models.Index(fields=["pattern", "product", "led_on"], name="left_out_by_pattern"),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("retired", False)),
                fields=["pattern", "product", "on_trial"],
                name="pages_by_pattern",
            ),
        ),
        migrations.AddField(
            model_name="listchange",
            name="product",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="list_changes", to="knugi.product"
            ),
        ),
    ]
