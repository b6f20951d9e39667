from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0008_incidents"),
    ]

    operations = [
        migrations.AddField(
            model_name="linksummary",
            name="hubs",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="search",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="pageposition",
            name="sought_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="runchecks",
            name="reviewed_after",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="runchecks",
            name="searches_left",
            field=models.IntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="pageposition",
            index=models.Index(
                condition=models.Q(("sought_since__isnull", False)), fields=["sought_since"], name="sought_pages"
            ),
        ),
    ]
