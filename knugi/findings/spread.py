"""Widespread: a regression on much of a page group or of the site, among the pages seen. Such a one is an error."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from datetime import datetime, timedelta
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from knugi.audit import Problem, thresholds
from knugi.audit.codes import CODES, About, codes_where
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.models import Finding, Page, Product, Run
from knugi.models.findings import Alerting

# A page group's id, or None for the pages that are in no group.
Group = int | None

# The review of links raises its own findings, since it alone knows which pages they touch and when that is certain.
_SPREADING = codes_where(lambda code: code.spreads and code.about not in (About.TARGET, About.LINKED_PAGE))
_CLOSED_TO_SEARCH = codes_where(lambda code: code.closes_to_search)


class _Hit(NamedTuple):
    code: str
    finding: int
    page: int
    group: Group
    opened_at: datetime
    widespread: bool


def widespread_groups(
    hit: Mapping[Group, int],
    seen: Mapping[Group, int],
    *,
    site: int | None = None,
    latest: Callable[[Group], Iterable[float]] = lambda group: (),
) -> set[Group]:
    """The groups in which one break is widespread. When it is on much of the site, those are all that it has hit.

    `hit` and `seen` count pages by their group. Where `seen` is a sample that favours the groups which were hit,
    `site` is the number of pages on the whole site. `latest` serves a group that has been read again only in part. It
    gives, for each page from the one read last, 1 if the page is hit and 0 if not, or the likelihood of that.
    """
    site = sum(seen.values()) if site is None else site
    if sum(hit.values()) >= max(thresholds.SITE_PAGES, site * thresholds.SITE_SHARE):
        return set(hit)
    return {
        group
        for group, count in hit.items()
        if are_most(count, seen.get(group, 0))
        or (count >= thresholds.SAMPLE_PAGES * thresholds.GROUP_SHARE and _fills_the_latest(latest(group)))
    }


def are_most(hit: float, seen: int) -> bool:
    """Whether so many pages are most of those that were seen, and more than an odd few."""
    return hit >= max(thresholds.GROUP_PAGES, seen * thresholds.GROUP_SHARE)


def is_nearly_all(hit: Mapping[Group, int], seen: Mapping[Group, int], sizes: Mapping[Group, int]) -> bool:
    """Whether it has hit nearly all pages that were seen of groups which, by their `sizes`, are much of the site."""
    full = [group for group, count in hit.items() if count >= seen.get(group, 0) * thresholds.NEARLY_ALL]
    is_much = sum(sizes.get(group, 0) for group in full) >= sum(sizes.values()) * thresholds.GROUP_SHARE
    return is_much and sum(hit[group] for group in full) >= thresholds.GROUP_PAGES


def _fills_the_latest(pages: Iterable[float]) -> bool:
    counts = enumerate(accumulate(pages), 1)
    return any(seen >= thresholds.SAMPLE_PAGES and hit >= seen * thresholds.GROUP_SHARE for seen, hit in counts)


def spreads(problem: Problem) -> bool:
    """Whether it would be an error as a widespread regression."""
    code = CODES[problem.code]
    return code.spreads and not code.is_harmless(problem.values)


def break_of(problem: Problem) -> Hashable:
    """What problems share when they count together, such as a code and the address that pages redirect to."""
    return problem.code, problem.key, problem.values.get(CODES[problem.code].spreads_by)


def answering(product: Product) -> QuerySet[Page]:
    """The pages among which a share is counted. One that fails cannot show a regression in its content."""
    return (
        product.pages.current().exclude(checked_at=None).exclude(verdict__in=("http_error", "unreachable", "unknown"))
    )


def spreading_since() -> datetime:
    """A finding that was opened before this is no part of a break that spreads now."""
    return timezone.now() - timedelta(days=thresholds.INCIDENT_DAYS)


def raise_widespread(product: Product) -> None:
    recent = regressions_since(product, spreading_since()).filter(code__in=_SPREADING)
    codes = set(recent.filter(widespread=False).values_list("code", flat=True).distinct())
    if not (breaks := _unraised_breaks(recent.filter(code__in=codes))):
        return
    seen = dict(answering(product).values_list("group").annotate(Count("pk")))
    for hits in breaks:
        if CODES[hits[0].code].spreads_among:
            is_widespread = _has_hit_nearly_all(product, hits, answering(product))
        else:
            latest = partial(_latest, product, hits)
            is_widespread = bool(widespread_groups(Counter(hit.group for hit in hits), seen, latest=latest))
        if is_widespread:
            raise_to_errors(product, (hit.finding for hit in hits if not hit.widespread))


def raise_sampled(run: Run) -> None:
    """A spot check's follow-up stands for its group: 4 of 8 pages are widespread, as are 3 of 3, and one is not."""
    sample = Page.objects.filter(pk__in=run.results.values("page"))
    recent = regressions_since(run.product, spreading_since()).filter(page__in=sample)
    if not (breaks := _unraised_breaks(recent.filter(Q(code__in=_SPREADING) | Q(severity=Finding.Severity.ERROR)))):
        return
    seen: Counter[Group] = Counter(sample.values_list("group", flat=True))
    site = answering(run.product).count()
    for hits in breaks:
        if CODES[hits[0].code].spreads_among:
            is_widespread = _has_hit_nearly_all(run.product, hits, sample)
        else:
            is_widespread = bool(widespread_groups(Counter(hit.group for hit in hits), seen, site=site))
        if is_widespread:
            raise_to_errors(run.product, (hit.finding for hit in hits if not hit.widespread))


def _has_hit_nearly_all(product: Product, hits: list[_Hit], seen: QuerySet[Page]) -> bool:
    """Among the pages that it has hit and those that it still could, such as the products that are in stock."""
    hit = Counter(hit.group for hit in hits)

    def with_the_spared(pages: QuerySet[Page]) -> Counter[Group]:
        spared = pages.filter(**{f"memory__{CODES[hits[0].code].spreads_among}": True})
        return hit + Counter(dict(spared.values_list("group").annotate(Count("pk"))))

    return is_nearly_all(hit, with_the_spared(seen), with_the_spared(answering(product)))


def regressions_since(product: Product, moment: datetime) -> QuerySet[Finding]:
    """The open ones that were found then or later."""
    regressions = product.findings.lasting().filter(last_good_at__isnull=False)
    return regressions.filter(state=Finding.State.OPEN, opened_at__gte=moment)


def _unraised_breaks(findings: QuerySet[Finding]) -> list[list[_Hit]]:
    """Those on enough pages to be widespread anywhere."""
    breaks = defaultdict(list)
    columns = ("code", "key", "values", "pk", "page", "page__group", "opened_at", "widespread")
    for code, key, values, *hit in findings.values_list(*columns).iterator():
        if not CODES[code].is_harmless(values):
            breaks[break_of(Problem(code, key, values))].append(_Hit(code, *hit))
    large = (hits for hits in breaks.values() if len(hits) >= thresholds.GROUP_PAGES)
    return [hits for hits in large if not all(hit.widespread for hit in hits)]


def _latest(product: Product, hits: list[_Hit], group: Group) -> Iterable[bool]:
    """Back to the first sight of the break, as after a deploy in mid-crawl."""
    opened = {hit.page: hit.opened_at for hit in hits if hit.group == group}
    pages = answering(product).filter(group=group, checked_at__gte=min(opened.values())).order_by("-checked_at")
    return (page in opened for page in pages.values_list("pk", flat=True))


def raise_launch_mistake(product: Product) -> None:
    """A site whose first crawl finds nearly all of it noindex, barred or canonical elsewhere."""
    found = product.findings.in_states(Finding.State.OPEN).filter(code__in=_CLOSED_TO_SEARCH, from_first_crawl=True)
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
