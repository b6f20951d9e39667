"""Brings stored findings, accepts and alerts into their new form, so that none of them becomes news again."""

from typing import Any

from django.db.models import Count, Max, Min, Q, Value
from django.db.models.functions import Concat

UNTOLD, KNOWN, OVER = range(3)


def forward(apps: Any) -> None:
    name_hosts(apps)
    link_standing_accepts(apps)
    rename(apps, "host_down", "host_tls")
    note_told_errors(apps)
    note_told_failures(apps)
    pass_over_closed_pages(apps)


def backward(apps: Any) -> None:
    rename(apps, "host_tls", "host_down")
    apps.get_model("knugi", "Change").objects.filter(field="source").update(alerted=True)


def name_hosts(apps: Any) -> None:
    of_hosts = apps.get_model("knugi", "Finding").objects.filter(page=None)
    of_hosts.update(subject_kind="host", subject=Concat("key", Value("/")))


def link_standing_accepts(apps: Any) -> None:
    for standing in apps.get_model("knugi", "AcceptedCode").objects.all():
        covered = apps.get_model("knugi", "Finding").objects.filter(product=standing.product_id, code=standing.code)
        covered.filter(state="accepted").update(accepted_by=standing)


def rename(apps: Any, old: str, new: str) -> None:
    """A host whose TLS handshake fails is not down. Its finding carries on under a new code."""
    apps.get_model("knugi", "Finding").objects.filter(code=old, values__cause="tls").update(code=new)


def note_told_errors(apps: Any) -> None:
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


def note_told_failures(apps: Any) -> None:
    """A job whose failure was told, and which has not succeeded since, is not told anew."""
    notices = apps.get_model("knugi", "Notice").objects.filter(alerted=True, cause__startswith="failed:job:")
    successes = apps.get_model("knugi", "Task").objects.filter(state="succeeded")
    for product, cause, at in notices.values_list("product", "cause").annotate(Max("created_at")):
        if not successes.filter(job_name=cause.removeprefix("failed:job:"), finished_at__gt=at).exists():
            told = {"product_id": product, "is_notice": True, "code": cause, "told_at": at, "open": 1}
            apps.get_model("knugi", "ToldCause").objects.create(**told)


def pass_over_closed_pages(apps: Any) -> None:
    """A site that has long been closed to search is no launch mistake to alert anyone to."""
    closed = apps.get_model("knugi", "Finding").objects.filter(code__in=("noindex", "blocked", "canonical_elsewhere"))
    closed.filter(resolved_at=None, alerting=UNTOLD).update(alerting=KNOWN)
