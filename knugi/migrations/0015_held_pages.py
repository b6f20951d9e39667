from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0014_unavailable_hosts_and_switch"),
    ]

    operations = [
        migrations.AddField(
            model_name="page",
            name="held",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="source",
            name="filled_sitemaps",
            field=models.JSONField(blank=True, default=list, editable=False),
        ),
        migrations.AddField(
            model_name="source",
            name="robots_named_sitemaps",
            field=models.BooleanField(default=False, editable=False),
        ),
    ]
