from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0004_incidents_links_and_reports"),
    ]

    operations = [
        migrations.AlterField(
            model_name="task",
            name="kind",
            field=models.CharField(
                choices=[
                    ("crawl", "Crawl"),
                    ("import", "Import"),
                    ("load", "Load"),
                    ("export", "Export"),
                    ("query", "Query"),
                    ("delete", "Deletion"),
                    ("report", "Monthly report"),
                    ("redirects", "Redirect map"),
                    ("compare", "Comparison"),
                    ("purge", "Removal of a product"),
                    ("files", "Check of a site’s files"),
                    ("review", "Review of a site"),
                ],
                max_length=10,
                verbose_name="kind",
            ),
        ),
    ]
