"""How far the crawl of a product has got."""

from bisect import bisect_right
from datetime import datetime, timedelta

from django.db.models import Max, Min, Q

from knugi.audit.codes import About, codes_about
from knugi.crawl.due import due_pages
from knugi.models import Finding, Product, Run, Task
from knugi.models.findings import UNALERTED_ERRORS
from knugi.models.redirects import RedirectRow
from knugi.net.urls import host_of

# A slow site's spot check keeps its alerts waiting no longer than this.
_SPOT_CHECK_PATIENCE = timedelta(minutes=10)


def is_spot_checking(product: Product, now: datetime) -> bool:
    """Whether a spot check is about to know more, so that a break is told once, with its whole sample."""
    checks = Run.objects.live().filter(product=product, trigger=Task.Trigger.SPOT)
    return checks.filter(created_at__gt=now - _SPOT_CHECK_PATIENCE).exists()


def has_begun_to_mend(product: Product, code: str, key: str, fixed_at: datetime) -> bool:
    """Whether a spot check has found the first fixes of a cause, and none of its pages has been seen broken since."""
    findings = product.findings.filter(code=code, key=key)
    seen_broken = findings.filter(state=Finding.State.OPEN).aggregate(at=Max("page__checked_at"))["at"]
    checks = Run.objects.filter(product=product, trigger=Task.Trigger.SPOT)
    return bool(
        seen_broken
        and seen_broken < fixed_at
        and checks.filter(created_at__lte=fixed_at, finished_at__gte=fixed_at).exists()
        and not findings.filter(resolved_at__gt=seen_broken, resolved_at__lt=fixed_at).exists()
    )


def is_crawling(product: Product, now: datetime) -> bool:
    """Whether a run is going, or the day's passes have begun and have pages left for later ones."""
    if Run.objects.live().without_spot_checks().filter(product=product).exists():
        return True
    schedule = product.schedule
    if schedule.last_triggered_date != schedule.today(now) or schedule.why_not_due(now):
        return False
    down = _hosts_down(product)
    return any(set(due.values_list("host__name", flat=True).distinct()) - down for due in due_pages(schedule, now))


def fully_crawled(product: Product) -> Q:
    """Picks what first crawls found, once the pages that were waiting with them have had theirs: one summary per batch.

    Pages that nothing is going to crawl are not waited for. The rows of a redirect map are a batch of their own.
    """
    of_map = Q(subject_kind=Finding.Kind.REDIRECT)
    if RedirectRow.objects.of_kept_map(product).readable().filter(checked_at=None).exists():
        return _pages_crawled(product) & ~of_map
    return _pages_crawled(product) | (of_map & Q(from_first_crawl=True))


def _pages_crawled(product: Product) -> Q:
    found = product.findings.filter(UNALERTED_ERRORS, from_first_crawl=True, state=Finding.State.OPEN)
    ready = Q(from_first_crawl=True)
    if not found.exists():
        return ready
    waiting = product.pages.current().filter(checked_at=None)
    if not product.schedule.has_automatic_runs:
        waiting = waiting.filter(queued__isnull=False)
    down = _hosts_down(product)
    added = sorted(at for host, at in waiting.values_list("host__name", "added_at").distinct() if host not in down)
    passed = 0
    while (start := found.filter(ready).aggregate(at=Min("opened_at"))["at"]) and bisect_right(added, start) > passed:
        passed = bisect_right(added, start)
        ready = Q(from_first_crawl=True, opened_at__gt=start, page__added_at__gt=start)
    return ready


def _hosts_down(product: Product) -> set[str]:
    outages = product.findings.lasting().filter(page=None, code__in=codes_about(About.OUTAGE))
    return set(map(host_of, outages.values_list("subject", flat=True)))
