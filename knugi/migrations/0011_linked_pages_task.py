from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0010_screenshots_without_images"),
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
                    ("linked", "Adding linked pages"),
                    ("files", "Check of a site’s files"),
                    ("review", "Review of a site"),
                ],
                max_length=10,
                verbose_name="kind",
            ),
        ),
    ]
