from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0005_review_tasks"),
    ]

    operations = [
        migrations.AddField(
            model_name="linksummary",
            name="awaits_pages",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="basis",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="crawled_since",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="dropped",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="last_links",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="last_page",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="last_result",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="pages",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="reviewed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="linksummary",
            name="sites",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="pagelinks",
            name="odd_files",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="pageposition",
            name="linked_from",
            field=models.BigIntegerField(db_index=True, null=True),
        ),
        migrations.AddIndex(
            model_name="linktarget",
            index=models.Index(fields=["product", "checked_at"], name="targets_by_check"),
        ),
    ]
