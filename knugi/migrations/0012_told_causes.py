import datetime
from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.db.models import Count, Max, Min, Q

UNTOLD, KNOWN, OVER = range(3)


def note_told_errors(apps: Any, schema_editor: Any) -> None:
    """What came before a product's first channel is history. Each cause that is known and open gets its last word."""
    told_cause = apps.get_model("knugi", "ToldCause")
    for product in apps.get_model("knugi", "Product").objects.all():
        channels = apps.get_model("knugi", "Channel").objects.filter(Q(product=product) | Q(product=None))
        if since := channels.aggregate(at=Min("created_at"))["at"]:
            errors = product.findings.filter(severity="error")
            errors.filter(resolved_at__lt=since).update(alerting=OVER)
            errors.filter(alerting=UNTOLD, state="open", opened_at__lt=since).update(alerting=KNOWN)
            causes = errors.filter(alerting=KNOWN, state="open").values("code", "key")
            counted = causes.annotate(open=Count("pk"), told_at=Max("opened_at"))
            told_cause.objects.bulk_create(told_cause(product=product, **cause) for cause in counted)


def note_told_failures(apps: Any, schema_editor: Any) -> None:
    """A job whose failure was told, and which has not succeeded since, is not told anew."""
    notices = apps.get_model("knugi", "Notice").objects.filter(alerted=True, cause__startswith="failed:job:")
    successes = apps.get_model("knugi", "Task").objects.filter(state="succeeded")
    for product, cause, at in notices.values_list("product", "cause").annotate(Max("created_at")):
        if not successes.filter(job_name=cause.removeprefix("failed:job:"), finished_at__gt=at).exists():
            told = {"product_id": product, "is_notice": True, "code": cause, "told_at": at, "open": 1}
            apps.get_model("knugi", "ToldCause").objects.create(**told)


def mark_departures_as_told(apps: Any, schema_editor: Any) -> None:
    apps.get_model("knugi", "Change").objects.filter(field="source").update(alerted=True)


class Migration(migrations.Migration):
    dependencies = [
        ("knugi", "0011_form_submissions"),
    ]

    operations = [
        migrations.CreateModel(
            name="ToldCause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_notice", models.BooleanField(default=False)),
                ("code", models.CharField(max_length=200)),
                ("key", models.CharField(blank=True, max_length=300)),
                (
                    "told_at",
                    models.DateTimeField(default=datetime.datetime(2000, 1, 1, 0, 0, tzinfo=datetime.UTC)),
                ),
                ("open", models.IntegerField(default=0)),
                ("reach", models.IntegerField(default=0)),
                ("mid_crawl", models.BooleanField(default=False)),
                ("openings", models.JSONField(default=list)),
                ("flapping", models.BooleanField(default=False)),
            ],
            options={
                "db_table": "told_causes",
                "default_permissions": (),
            },
        ),
        migrations.RunPython(migrations.RunPython.noop, mark_departures_as_told),
        migrations.RemoveIndex(
            model_name="change",
            name="departures_to_alert",
        ),
        migrations.RemoveField(
            model_name="change",
            name="alerted",
        ),
        migrations.AddField(
            model_name="channel",
            name="paused_until",
            field=models.DateTimeField(blank=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="delivery",
            name="fates",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="systemstatus",
            name="alert_failures",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="toldcause",
            name="product",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="knugi.product",
            ),
        ),
        migrations.DeleteModel(
            name="AlertedCause",
        ),
        migrations.AddIndex(
            model_name="toldcause",
            index=models.Index(fields=["product", "code", "key"], name="told_by_cause"),
        ),
        migrations.RunPython(note_told_errors, migrations.RunPython.noop),
        migrations.RunPython(note_told_failures, migrations.RunPython.noop),
    ]
