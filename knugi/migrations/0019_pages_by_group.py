from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0018_links"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("retired", False)), fields=["group", "checked_at"], name="pages_by_group"
            ),
        ),
    ]
