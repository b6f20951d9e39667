import django.core.validators
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0010_source_encoding"),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("sent_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("location", models.TextField(blank=True)),
                ("answer", models.TextField(blank=True)),
            ],
            options={
                "db_table": "form_submissions",
                "default_permissions": (),
            },
        ),
        migrations.AlterField(
            model_name="schedule",
            name="hours_until",
            field=models.IntegerField(
                blank=True,
                null=True,
                validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(24)],
                verbose_name="crawl until (hour)",
            ),
        ),
    ]
