"""What a crawl shows about a host."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from knugi.audit import Observation, Problem
from knugi.audit.codes import About, codes_about, sentence
from knugi.crawl.page_state import Judgement
from knugi.crawl.queue import postpone
from knugi.crawl.visits import Outage
from knugi.findings.store import FindingBatch, Subject
from knugi.hosts.leases import LONGEST_WAIT
from knugi.models import Finding, QueuedPage, Run
from knugi.net.fetch import PROXY_FAULTS, Fetch
from knugi.net.urls import host_of, origin_of

CERTIFICATE_NOTICE = timedelta(days=14)

_CODE_OF_CAUSE = {"certificate": "host_certificate", "tls": "host_tls"}
_OUTAGE_CODES = codes_about(About.OUTAGE)


def _host_findings(product_ids: set[int]) -> FindingBatch:
    return FindingBatch(Finding.objects.filter(page=None, subject_kind=Finding.Kind.HOST, product__in=product_ids))


def review_hosts(judgements: Sequence[Judgement]) -> None:
    """A page got its turn, so its host is up, unless the answer was to stay away."""
    latest: dict[tuple[int, str], Observation] = {}
    for each in judgements:
        host = each.page.product_id, origin_of(each.page.url)
        is_telling = each.seen.cause != "crashed" and (each.seen.retry_after or 0) <= LONGEST_WAIT
        if is_telling and (each.seen.certificate_expires or host not in latest):
            latest[host] = each.seen
    challenged = {
        (each.page.product_id, origin_of(each.page.url)): each.seen for each in judgements if each.seen.challenge
    }
    findings = _host_findings({product for product, _ in latest})
    for (product, origin), seen in latest.items():
        problems, judged = [], set(_OUTAGE_CODES)
        if expires := seen.certificate_expires:
            judged.add("certificate_expiring")
            if expires < seen.checked_at + CERTIFICATE_NOTICE:
                problems.append(Problem("certificate_expiring", origin, {"expires": expires.date().isoformat()}))
        if (product, origin) in challenged:  # the check of the whole site resolves it
            problems.append(_challenge(origin, challenged[product, origin]))
        findings.reconcile(Subject.host(product, origin), problems, judged, seen.checked_at)
    findings.save()


def _challenge(origin: str, fetch: Fetch) -> Problem:
    return Problem("host_challenged", origin, {"firewall": fetch.challenge, "url": fetch.url})


def record_outage(outage: Outage) -> None:
    """Leave the origin alone for the rest of the run's pass. Its pages get no result, and stay due."""
    origin, fetch = origin_of(outage.page.url), outage.fetch
    code = _CODE_OF_CAUSE.get(fetch.cause, "host_down")
    problem = Problem(code, origin, {"cause": fetch.cause, "detail": fetch.detail, "status": fetch.final_status})
    if fetch.challenge:
        problem = _challenge(origin, fetch)
    elif fetch.cause in PROXY_FAULTS:  # one cause, however many hosts it hides
        problem = Problem("proxy_failed", "", {"origin": origin, "cause": fetch.cause, "detail": fetch.detail})
    run = Run.objects.get(pk=outage.page.run_id)
    runs = Run.objects.filter(cron_pass=run.cron_pass_id) if run.cron_pass_id else Run.objects.filter(pk=run.pk)
    waiting = QueuedPage.objects.filter(
        run__in=runs, host__name=host_of(outage.page.url), page__url__startswith=f"{origin}/"
    )
    for affected in postpone(waiting, sentence(*problem)):
        affected.down_origins.append(origin)
        affected.save(update_fields=["down_origins"])
        open_outage(affected.product.pk, origin, problem)


def open_outage(product_id: int, origin: str, problem: Problem) -> None:
    """The next page of the origin that gets an answer resolves the finding."""
    findings = _host_findings({product_id})
    findings.reconcile(Subject.host(product_id, origin), [problem], (), timezone.now())
    findings.save()
