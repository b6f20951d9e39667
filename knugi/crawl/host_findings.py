"""What a crawl shows about a host."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from knugi.audit import Problem
from knugi.audit.codes import sentence
from knugi.crawl.queue import postpone
from knugi.crawl.visits import Outage, Visit
from knugi.findings.store import Ledger
from knugi.models import Finding, QueuedPage, Run
from knugi.net.urls import host_of, origin_of

CERTIFICATE_NOTICE = timedelta(days=14)

_OUTAGE_CODES = ("host_down", "host_certificate")


def _host_ledger(product_ids: set[int]) -> Ledger:
    return Ledger(Finding.objects.filter(page=None, product__in=product_ids))


def review_hosts(visits: Sequence[Visit], runs: dict[int, Run]) -> None:
    """A page got its turn, so its host is up."""
    latest: dict[tuple[int, str], Visit] = {}
    for visit in visits:
        subject = runs[visit.page.run_id].product.pk, origin_of(visit.page.url)
        if visit.fetch.cause != "crashed" and (visit.fetch.certificate_expires or subject not in latest):
            latest[subject] = visit
    ledger = _host_ledger({product for product, _ in latest})
    for (product, origin), visit in latest.items():
        problems, judged = [], set(_OUTAGE_CODES)
        if expires := visit.fetch.certificate_expires:
            judged.add("certificate_expiring")
            if expires < visit.checked_at + CERTIFICATE_NOTICE:
                problems.append(Problem("certificate_expiring", origin, {"expires": expires.date().isoformat()}))
        ledger.reconcile(product, origin, problems, judged, visit.checked_at)
    ledger.save()


def record_outage(outage: Outage) -> None:
    """Leave the origin alone for the rest of the run's pass. Its pages get no result, and stay due."""
    origin, fetch = origin_of(outage.page.url), outage.fetch
    code = "host_certificate" if fetch.cause == "certificate" else "host_down"
    problem = Problem(code, origin, {"cause": fetch.cause, "detail": fetch.detail, "status": fetch.final_status})
    run = Run.objects.get(pk=outage.page.run_id)
    runs = Run.objects.filter(cron_pass=run.cron_pass_id) if run.cron_pass_id else Run.objects.filter(pk=run.pk)
    waiting = QueuedPage.objects.filter(
        run__in=runs, host__name=host_of(outage.page.url), page__url__startswith=f"{origin}/"
    )
    for affected in postpone(waiting, sentence(code, origin, problem.values)):
        affected.down_origins.append(origin)
        affected.save(update_fields=["down_origins"])
        ledger = _host_ledger({affected.product.pk})
        ledger.reconcile(affected.product.pk, origin, [problem], (), timezone.now())
        ledger.save()
