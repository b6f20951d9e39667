"""What a crawl shows about a host."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from django.db.models import Max
from django.utils import timezone

from knugi.audit import Observation, Problem
from knugi.audit.codes import About, codes_about, sentence
from knugi.crawl.queue import postpone
from knugi.crawl.visits import Outage
from knugi.db.locking import exclusive
from knugi.findings.store import FindingBatch, Subject, resolve
from knugi.hosts.leases import LONGEST_WAIT
from knugi.hosts.outages import SHORT_OUTAGES_KEPT, describe_failure
from knugi.models import Finding, Host, Page, Product, QueuedPage, Run
from knugi.net.fetch import PROXY_FAULTS, Fetch
from knugi.net.urls import host_of, origin_of

CERTIFICATE_NOTICE = timedelta(days=14)
# So many short outages in a week are a warning.
UNSTEADY_OUTAGES = 3

_CODE_OF_CAUSE = {"certificate": "host_certificate", "tls": "host_tls"}
_OUTAGE_CODES = codes_about(About.OUTAGE)


def _host_findings(product_ids: set[int]) -> FindingBatch:
    return FindingBatch(Finding.objects.lasting_about(Finding.Kind.HOST).filter(product__in=product_ids))


def review_hosts(answers: Iterable[tuple[Page, Observation]]) -> None:
    """A page got its turn, so its host is up, unless the answer was to stay away."""
    latest: dict[tuple[int, str], Observation] = {}
    challenged: dict[tuple[int, str], Observation] = {}
    for page, seen in answers:
        host = page.product_id, origin_of(page.url)
        is_telling = seen.cause != "crashed" and (seen.retry_after or 0) <= LONGEST_WAIT
        if is_telling and (seen.certificate_expires or host not in latest):
            latest[host] = seen
        if seen.challenge:
            challenged[host] = seen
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


def _outage_problem(fetch: Fetch) -> Problem:
    """`fetch` is the failed request for an origin's robots.txt."""
    origin, answer = origin_of(fetch.url), describe_failure(fetch)
    if fetch.challenge:
        return _challenge(origin, fetch)
    if fetch.cause in PROXY_FAULTS:  # one cause, however many hosts it hides
        return Problem("proxy_failed", "", {"origin": origin, "cause": fetch.cause, "detail": fetch.detail})
    target, code = origin_of(fetch.final_url), _CODE_OF_CAUSE.get(fetch.cause)
    # Where it only moves to https, the certificate is the host's own.
    if target != origin and not (code and host_of(target) == host_of(origin)):
        return Problem("host_redirect_failing", origin, answer | {"target": target})
    return Problem(code or "host_down", origin, answer)


def record_outage(outage: Outage) -> None:
    """Leave the origin alone for the rest of the run's pass. Its pages get no result, and stay due."""
    origin = origin_of(outage.page.url)
    problem = _outage_problem(outage.fetch)
    run = Run.objects.get(pk=outage.page.run_id)
    runs = Run.objects.filter(cron_pass=run.cron_pass_id) if run.cron_pass_id else Run.objects.filter(pk=run.pk)
    waiting = QueuedPage.objects.filter(
        run__in=runs, host__name=host_of(outage.page.url), page__url__startswith=f"{origin}/"
    )
    for affected in postpone(waiting, sentence(*problem)):
        affected.down_origins.append(origin)
        affected.save(update_fields=["down_origins"])
        open_outage(affected.product.pk, origin, problem)


def has_outage(product_id: int, origin: str) -> bool:
    subject = Subject.host(product_id, origin)._asdict()
    return Finding.objects.lasting().filter(**subject, code__in=(*_OUTAGE_CODES, "host_challenged")).exists()


def is_challenged(product: Product) -> bool:
    return product.findings.lasting_about(Finding.Kind.HOST).filter(code="host_challenged").exists()


def open_outage(product_id: int, origin: str, problem: Problem) -> None:
    """The next page of the origin that gets an answer resolves the finding."""
    findings = _host_findings({product_id})
    findings.reconcile(Subject.host(product_id, origin), [problem], (), timezone.now())
    findings.save()


def review_short_outages(product: Product) -> None:
    """Each is stored as a notice that has ended, and an origin that has had several lately gets a warning."""
    since = (timezone.now() - SHORT_OUTAGES_KEPT).timestamp()
    spans = defaultdict(list)
    for host, outages in Host.objects.filter(short_outages__isnull=False).values_list("pk", "short_outages"):
        for origin, start, end in outages or ():
            if start > since:
                spans[host, origin].append([datetime.fromtimestamp(each, UTC) for each in (start, end)])
    unsteady = []
    for (host, origin), times in spans.items():
        if product.pages.current().filter(host=host, url__startswith=f"{origin}/").exists():
            _store_short_outages(product, origin, times)
            if len(times) >= UNSTEADY_OUTAGES:
                unsteady.append(Problem("host_unsteady", origin, {"count": len(times)}))
    warned = product.findings.lasting_about(Finding.Kind.HOST).filter(code="host_unsteady")
    resolve(warned.exclude(key__in=[problem.key for problem in unsteady]))
    for problem in unsteady:
        with exclusive():
            open_outage(product.pk, problem.key, problem)


def _store_short_outages(product: Product, origin: str, times: list[list[datetime]]) -> None:
    stored = product.findings.in_states(Finding.State.RESOLVED).filter(code="short_outage", key=origin)
    with exclusive():
        last = stored.aggregate(at=Max("opened_at"))["at"]
        for start, end in times:
            if last is None or start > last:
                problem = Problem("short_outage", origin, {"seconds": round((end - start).total_seconds())})
                for problems, at in (([problem], start), ([], end)):
                    findings = _host_findings({product.pk})
                    findings.reconcile(Subject.host(product.pk, origin), problems, [problem.code], at)
                    findings.save()
