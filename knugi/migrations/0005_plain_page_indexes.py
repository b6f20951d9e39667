from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0004_finding_subjects"),
    ]

    operations = [
        migrations.RunSQL("DROP INDEX IF EXISTS pages_to_search", migrations.RunSQL.noop),
        migrations.RemoveIndex("page", "pages_by_host"),
        migrations.AddIndex(
            "page",
            models.Index(
                fields=["product", "host", "checked_at", "lastmod", "good_at", "leaving"],
                condition=models.Q(retired=False),
                name="pages_by_host",
            ),
        ),
    ]
