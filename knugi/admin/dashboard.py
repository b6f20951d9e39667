"""The first page: whether cron is alive, what is running, what broke, and how each product stands."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from knugi.admin.base import of_named_client, render_page
from knugi.admin.progress import linkable
from knugi.admin.schedule import crontab
from knugi.alerts.undelivered import failing_channels
from knugi.console_links import admin_url
from knugi.dashboard.attention import needing_attention
from knugi.dashboard.failed_imports import failed_imports
from knugi.dashboard.standings import Standing, combined_trend, standings, trend_dates
from knugi.findings.causes import worst_causes
from knugi.models import Finding, Pass, Product, Task

CRON_SILENCE = timedelta(hours=2)
_CAUSES_SHOWN = 6
_TASKS_SHOWN = 4


class Step(NamedTuple):
    """`url` is empty while the step cannot be taken, or not by this user."""

    label: str
    help: str
    done: bool
    url: str


def dashboard(request: Any) -> HttpResponse:
    user, now = request.user, timezone.now()
    products = Product.objects.visible_to(user) if user.has_perm("knugi.view_product") else Product.objects.none()
    products, client = of_named_client(request, products), request.GET.get("client") or None
    rows = standings(products, now)
    findings = Finding.objects.filter(state=Finding.State.OPEN, product__in=products)
    if not user.has_perm("knugi.view_finding"):
        findings = findings.none()
    errors = dict(findings.open_errors().values_list("product").annotate(n=Count("*")))
    causes, more_causes = worst_causes(findings, most=_CAUSES_SHOWN, down_to=Finding.Severity.ERROR)
    for row in rows:
        row.errors = errors.get(row.product.pk, 0)
        if row.errors or row.trend[-1].errors:
            row.trend[-1] = row.trend[-1]._replace(errors=row.errors)
    failed = failed_imports(products, now)
    failing = failing_channels(user, products if client else None)
    attention = needing_attention(rows, user, findings, failed, failing)
    places = {each.product: place for place, each in enumerate(attention)}
    rows.sort(key=lambda row: (places.get(row.product, len(places)), row.product.pk))
    tasks = list(of_named_client(request, _live_tasks(user))[: _TASKS_SHOWN + 1])
    dates = trend_dates(timezone.localdate(now))
    return render_page(
        request,
        "knugi/dashboard/page.html",
        _("Dashboard"),
        client=client,
        rows=rows,
        attention=attention,
        steps=_first_steps(user, rows),
        totals={name: sum(getattr(row, name) for row in rows) for name in ("pages", "recent", "today", "errors")},
        failed_imports=failed,
        failing_channels=failing,
        without_discovery=sum(not row.product.discover for row in rows),
        without_spot_checks=sum(not row.product.schedule.spot_checks for row in rows),
        missed=[row for row in rows if row.missed_day],
        causes=causes,
        more_causes=more_causes,
        tasks=tasks[:_TASKS_SHOWN],
        more_tasks=len(tasks) > _TASKS_SHOWN,
        trend=combined_trend(rows),
        first_date=dates[0],
        last_date=dates[-1],
        **_cron(user, now),
    )


def _cron(user: Any, now: datetime) -> dict[str, Any]:
    last = Pass.objects.filter(started_at__lte=now).order_by("-started_at").first()
    state: dict[str, Any] = {"last_pass": last, "cron_is_alive": last and now - last.started_at < CRON_SILENCE}
    return state | crontab() if user.is_superuser and not state["cron_is_alive"] else state


def _live_tasks(user: Any) -> QuerySet[Task]:
    """Those that are running come before those that are queued."""
    tasks = (
        linkable(Task.objects.visible_to(user))
        .live()
        .filter(quiet=False)
        .select_related("product")
        .order_by("-state", "pk")
    )
    if user.has_perm("knugi.view_task"):
        return tasks
    return tasks.filter(kind=Task.Kind.CRAWL) if user.has_perm("knugi.view_run") else tasks.none()


def _first_steps(user: Any, rows: list[Standing]) -> list[Step]:
    """Shown until there is something to crawl on a schedule, or something has been crawled."""
    filled = [row for row in rows if row.pages]
    if any(row.next_run or row.unchecked < row.pages for row in filled):
        return []
    if not (rows or user.has_perm("knugi.add_product")):
        return []
    product = (filled or rows)[0].product.pk if rows else None
    return [
        Step(
            _("Add a product"),
            _("A product is one website that you want to keep an eye on."),
            bool(rows),
            admin_url("knugi_product_add") if user.has_perm("knugi.add_product") else "",
        ),
        Step(
            _("Add URLs"),
            _("Paste them, upload a spreadsheet, or give the address of a sitemap."),
            bool(filled),
            admin_url("import_urls", product_id=product) if rows and user.has_perm("knugi.add_page") else "",
        ),
        Step(
            _("Choose its run days"),
            _("Tick days of the month. Knugi crawls on those days and tells you what broke."),
            False,
            admin_url("schedule", product_id=product) if rows and user.is_superuser else "",
        ),
    ]
