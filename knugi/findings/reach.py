"""Raising to errors the regressions that have hit much of a group or of the site."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from knugi.audit import thresholds
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.severity import is_harmless_move
from knugi.models import Finding, Page, Product, Run
from knugi.models.findings import Alerting

# Each with the value that its findings must share to be one break, such as the address that pages redirect to.
SPREADING = {
    **dict.fromkeys(("canonical_moved", "canonical_lost", "canonical_misplaced", "canonical_invalid"), ""),
    **dict.fromkeys(("title_missing", "description_missing", "h1_missing", "hreflang_lost", "head_lost"), ""),
    **dict.fromkeys(("became_nofollow", "became_nosnippet", "tag_lost", "watch_lost", "merchant_listing_lost"), ""),
    **dict.fromkeys(("canonical_conflict", "hreflang_misplaced", "redirect_stopped", "became_slow"), ""),
    "script_changed": "",
    "render_failed": "",
    "became_redirect": "towards",
    "meta_refresh": "url",
    "title_shared": "title",
}
CLOSED_TO_SEARCH = ("noindex", "blocked", "canonical_elsewhere")


class _Hit(NamedTuple):
    finding: int
    group: int | None
    opened_at: datetime
    widespread: bool


def answering(product: Product) -> QuerySet[Page]:
    """The pages among which a share is counted. One that fails cannot show a regression in its content."""
    return (
        product.pages.current().exclude(checked_at=None).exclude(verdict__in=("http_error", "unreachable", "unknown"))
    )


def spreading_since() -> datetime:
    """A finding that was opened before this is no part of a break that spreads now."""
    return timezone.now() - timedelta(days=thresholds.INCIDENT_DAYS)


def is_much_of_site(hit: int, size: int) -> bool:
    return hit >= max(thresholds.SITE_PAGES, size * thresholds.SITE_SHARE)


def is_much_of_group(hit: int, size: int) -> bool:
    return hit >= max(thresholds.GROUP_PAGES, size * thresholds.GROUP_SHARE)


def raise_widespread(product: Product) -> None:
    recent = product.findings.filter(state=Finding.State.OPEN, code__in=SPREADING, opened_at__gte=spreading_since())
    recent = recent.exclude(last_good_at=None)
    codes = set(recent.filter(widespread=False).values_list("code", flat=True).distinct())
    large = [hits for hits in _breaks(recent.filter(code__in=codes)) if len(hits) >= thresholds.GROUP_PAGES]
    sizes = dict(answering(product).values_list("group").annotate(Count("pk"))) if large else {}
    for hits in large:
        if not all(hit.widespread for hit in hits) and _is_widespread(product, hits, sizes):
            raise_to_errors(product, (hit.finding for hit in hits if not hit.widespread))


def _breaks(findings: QuerySet[Finding]) -> Iterable[list[_Hit]]:
    breaks = defaultdict(list)
    columns = ("code", "key", "values", "pk", "page__group", "opened_at", "widespread")
    for code, key, values, *hit in findings.values_list(*columns):
        if not is_harmless_move(code, values):
            breaks[code, key, values.get(SPREADING.get(code, ""))].append(_Hit(*hit))
    return breaks.values()


def fills_a_share(hits: Counter[int | None], sizes: Mapping[int | None, int]) -> bool:
    """Whether one break is on much of the site or of a group. Both count pages by their group."""
    return is_much_of_site(hits.total(), sum(sizes.values())) or _fills_a_group(hits, sizes)


def _fills_a_group(hits: Counter[int | None], sizes: Mapping[int | None, int]) -> bool:
    return any(is_much_of_group(count, sizes.get(group, 0)) for group, count in hits.items())


def _is_widespread(product: Product, hits: list[_Hit], sizes: dict[int | None, int]) -> bool:
    counts = Counter(hit.group for hit in hits)
    return fills_a_share(counts, sizes) or any(
        count >= thresholds.SAMPLE_PAGES * thresholds.GROUP_SHARE and _fills_a_sample(product, group, hits)
        for group, count in counts.items()
    )


def _fills_a_sample(product: Product, group: int | None, hits: list[_Hit]) -> bool:
    """Whether it is on much of what has been crawled of a group since some moment, as after a deploy in mid-crawl."""
    moments = sorted((hit.opened_at for hit in hits if hit.group == group), reverse=True)
    pages = answering(product).filter(group=group, checked_at__gte=moments[-1]).order_by("-checked_at")
    count = 0
    for seen, checked_at in enumerate(pages.values_list("checked_at", flat=True), 1):
        while count < len(moments) and checked_at and moments[count] >= checked_at:
            count += 1
        if seen >= thresholds.SAMPLE_PAGES and count >= seen * thresholds.GROUP_SHARE:
            return True
    return False


def raise_sampled(run: Run) -> None:
    """A spot check's follow-up stands for its group: 4 of 8 pages are widespread, as are 3 of 3, and one is not."""
    sample = Page.objects.filter(pk__in=run.results.values("page"))
    recent = Finding.objects.filter(page__in=sample, opened_at__gte=spreading_since()).exclude(last_good_at=None)
    grave = recent.filter(Q(code__in=SPREADING) | Q(severity=Finding.Severity.ERROR), state=Finding.State.OPEN)
    sizes: Counter[int | None] = Counter(sample.values_list("group", flat=True))
    for hits in _breaks(grave):
        if _fills_a_group(Counter(hit.group for hit in hits), sizes):
            raise_to_errors(run.product, (hit.finding for hit in hits if not hit.widespread))


def raise_launch_mistake(product: Product) -> None:
    """A site whose first crawl finds nearly all of it noindex, barred or canonical elsewhere."""
    found = product.findings.filter(state=Finding.State.OPEN, code__in=CLOSED_TO_SEARCH, from_first_crawl=True)
    fresh = found.filter(widespread=False, alerting=Alerting.UNTOLD)
    if not (codes := Counter(dict(fresh.values_list("code").annotate(Count("pk"))))):
        return
    closed = (fresh | found.filter(widespread=True)).values("page").distinct().count()
    crawled = product.pages.current().exclude(checked_at=None).exclude(verdict__in=("http_error", "unreachable"))
    if closed < max(thresholds.GROUP_PAGES, crawled.count() * thresholds.LAUNCH_SHARE):
        return
    # The first pages of a list may well be its archives. Of a part, only a closed front page tells of the whole.
    is_part = product.pages.current().filter(checked_at=None).exists()
    if is_part and not any(
        page.is_front_page for page in product.pages.filter(findings__in=fresh).only("url", "product")
    ):
        return
    raise_to_errors(product, list(fresh.filter(code=codes.most_common(1)[0][0]).values_list("pk", flat=True)))


def raise_to_errors(product: Product, finding_ids: Iterable[int]) -> None:
    for ids in batched(finding_ids):
        with exclusive():
            findings = Finding.objects.filter(pk__in=ids)
            findings.update(widespread=True)
            findings.exclude(code__in=product.code_severities.values("code")).update(severity=Finding.Severity.ERROR)
