from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0012_alerts_told_once"),
    ]

    operations = [
        migrations.AddField(
            model_name="host",
            name="failing",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="host",
            name="short_outages",
            field=models.JSONField(null=True),
        ),
    ]
