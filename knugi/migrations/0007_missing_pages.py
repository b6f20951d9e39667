"""A page that has left its source has one mark, and an error on such a page is an ordinary one."""

from typing import Any

from django.db import migrations, models
from django.db.models import Q
from django.utils import timezone

# Which sitemap listed a page was not noted. Held pages get a number apart, as if theirs was emptied, and so stay held.
_SOME_DOCUMENT, _EMPTIED_DOCUMENT = 1, 2
_REMOVED = "removed_failing"
_ALERTING_OVER = 2


def forward(apps: Any, schema_editor: Any) -> None:
    pages = apps.get_model("knugi", "Page").objects.filter(retired=False)
    listings = apps.get_model("knugi", "Source").pages.through.objects
    synced = apps.get_model("knugi", "Source").objects.exclude(address="").values("product")
    leaving = Q(leaving=True, product__in=synced)
    pages.filter(Q(pk__in=listings.values("page")) | leaving).update(listed_in=_SOME_DOCUMENT)
    pages.filter(held=True, listed_in=_SOME_DOCUMENT).update(listed_in=_EMPTIED_DOCUMENT)
    pages.filter(leaving | Q(held=True), from_source=True).update(unlisted_at=timezone.now(), lastmod=None)
    _end_findings_of_retired_pages(apps)
    if schema_editor.connection.vendor == "postgresql":  # it alters no table while such checks are waiting
        schema_editor.connection.check_constraints()


def _end_findings_of_retired_pages(apps: Any) -> None:
    findings = apps.get_model("knugi", "Finding").objects
    for finding in findings.filter(code=_REMOVED).iterator():
        status = finding.values.get("status") or 0
        finding.code = "http_error" if status >= 400 else "unreachable"
        finding.key = "5xx" if status >= 500 else str(status) if status >= 400 else ""
        finding.state, finding.resolved_at = "closed", finding.resolved_at or finding.opened_at
        finding.alerting, finding.accepted_by = _ALERTING_OVER, None
        finding.save()
    for model in ("ToldCause", "AcceptedCode", "CodeSeverity"):
        apps.get_model("knugi", model).objects.filter(code=_REMOVED).delete()
    findings.filter(page__retired=True, resolved_at=None).update(state="closed", resolved_at=timezone.now())


def backward(apps: Any, schema_editor: Any) -> None:
    pages = apps.get_model("knugi", "Page").objects
    pages.exclude(unlisted_at=None).update(held=True)
    for source in apps.get_model("knugi", "Source").objects.all():
        source.pages.set(pages.filter(product=source.product_id).exclude(listed_in=0))
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("knugi", "0006_link_reviews")]

    operations = [
        migrations.RemoveIndex("page", "pages_by_host"),
        migrations.AddField("page", "listed_in", models.IntegerField(db_default=0, default=0)),
        migrations.AddField("page", "unlisted_at", models.DateTimeField(null=True)),
        migrations.RunPython(forward, backward),
        migrations.RemoveField("page", "held"),
        migrations.RemoveField("page", "leaving"),
        migrations.RemoveField("source", "pages"),
        migrations.RemoveField("source", "robots_named_sitemaps"),
        migrations.AddIndex(
            "page",
            models.Index(
                condition=Q(retired=False),
                fields=["product", "host", "checked_at", "lastmod", "good_at"],
                name="pages_by_host",
            ),
        ),
        migrations.AddIndex(
            "page",
            models.Index(
                condition=(Q(status=404) | Q(status=410)) & Q(outcome="fetched"), fields=["product"], name="gone_pages"
            ),
        ),
        migrations.AddIndex(
            "page", models.Index(condition=Q(unlisted_at__isnull=False), fields=["product"], name="missing_pages")
        ),
    ]
