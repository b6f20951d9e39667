"""When a page is retired: it keeps its history, and is crawled no more.

A person or a pattern may retire any page of the source. Otherwise only a page that a whole reading of the source has
lacked is retired, and only by what a crawl then sees of the page itself:

- it has moved for good;
- it still answers, it did not leave in bulk, and the source has no finding;
- it answers 404 or 410, it did not leave in bulk, and nothing links to it (see `crawl/deletions.py`).

A page that fails in any other way stays watched, and so does a key page. One that brings many visitors leaves only by
moving, or once its loss is accepted. All of this is worked out afresh each time, from the page's `unlisted_at` and
`listed_in`.
"""

from collections.abc import Collection, Iterable, Mapping

from django.db.models import Count, QuerySet

from knugi.audit import Observation, Review
from knugi.audit.codes import About, codes_about
from knugi.audit.thresholds import MANY_PAGES, MANY_PAGES_POWER
from knugi.findings.store import close
from knugi.links.storing import note_list_changes
from knugi.models import Change, Finding, Page, Result
from knugi.models.pages import GONE
from knugi.net.fetch import Fetch
from knugi.net.urls import is_front_page, target_of
from knugi.sources.source_findings import findings_of

_HIDING = codes_about(About.INDEXING, About.ROBOTS_TXT)


def missing_pages(product_id: int) -> QuerySet[Page]:
    """The pages that have left the source and are still watched."""
    return Page.objects.filter(product=product_id, unlisted_at__isnull=False)


def are_many(count: float, listed: int) -> bool:
    """Whether so many of the pages that a source listed are too many to go unremarked."""
    return count >= max(MANY_PAGES, listed**MANY_PAGES_POWER)


def are_many_of(count: float, product_id: int) -> bool:
    own = Page.objects.current().filter(product=product_id, from_source=True, discovered=False)
    # On a site with more pages than this they are few, so the rest need not be counted.
    enough = int(count ** (1 / MANY_PAGES_POWER)) + 1
    return count >= MANY_PAGES and are_many(count, own.order_by()[:enough].count())


def is_emptied(missing: int, remaining: int) -> bool:
    """Whether one sitemap or list has lost most of its pages."""
    return missing > max(1, 2 * remaining)


def in_bulk(missing: QuerySet[Page], product_id: int) -> QuerySet[Page]:
    """All of these missing pages if they are many, and otherwise those whose sitemap they have emptied."""
    counts = dict(missing.values_list("listed_in").annotate(Count("pk")))
    if are_many_of(sum(counts.values()), product_id):
        return missing
    listed = Page.objects.filter(product=product_id, unlisted_at=None)
    emptied = [
        document
        for document, count in counts.items()
        if document and count > 1 and is_emptied(count, listed.filter(listed_in=document)[:count].count())
    ]
    return missing.filter(listed_in__in=emptied)


def held_pages(product_id: int) -> QuerySet[Page]:
    """The missing pages that may be live, and that only a person can retire."""
    return in_bulk(missing_pages(product_id).exclude(GONE), product_id)


def has_moved(fetch: Fetch) -> bool:
    # Servers often send a whole site to www or https with a temporary redirect.
    is_permanent = fetch.status in (301, 308) or target_of(fetch.final_url) == target_of(fetch.url)
    return fetch.ok and fetch.final_url != fetch.url and is_permanent


def is_kept_for_clicks(page: Page, losses: Iterable[str]) -> bool:
    """Whether it brings many visitors, and nobody has accepted a finding with one of these codes as intended."""
    accepted = page.findings.filter(state=Finding.State.ACCEPTED, false_alarm=False, code__in=losses)
    return page.much_visited and not accepted.exists()


def last_crawls(crawled: Mapping[int, tuple[Observation, Review]]) -> set[int]:
    """The ids of those of the pages that retire by what was just seen of them. Call this inside `exclusive()`."""
    last: set[int] = set()
    answering: dict[int, list[int]] = {}
    unlisted = Page.objects.filter(pk__in=crawled, unlisted_at__isnull=False, marked_as_key=False)
    for page in unlisted.select_related("product").only("url", "listed_in", "much_visited", "product__address"):
        seen, review = crawled[page.pk]
        hiding = [problem.code for problem in review.problems if problem.code in _HIDING]
        if has_moved(seen) and _is_replaced(page, seen, review):
            last.add(page.pk)
        elif (
            (seen.ok or seen.outcome == "robots_blocked")
            and page.listed_in
            and not (page.is_front_page or is_kept_for_clicks(page, hiding))
        ):
            answering.setdefault(page.product_id, []).append(page.pk)
    for product_id, ids in answering.items():
        last.update(_free_to_leave(ids, product_id))
    return last


def _is_replaced(page: Page, seen: Observation, review: Review) -> bool:
    """A page that has always redirected is live, and is how its content is watched, unless that has its own page."""
    leads_home = is_front_page(seen.final_url, page.product.address) and not page.is_front_page
    if leads_home and is_kept_for_clicks(page, ["became_redirect"]):
        return False  # it was deleted, and has no successor
    is_new = any(problem.code == "became_redirect" for problem in review.problems)
    return is_new or Page.objects.current().filter(product=page.product_id, url=seen.final_url).exists()


def _free_to_leave(answering: Collection[int], product_id: int) -> set[int]:
    if findings_of(product_id).exists():
        return set()
    missing = missing_pages(product_id)
    # Those that were gone when they were last crawled are live again.
    live = missing.exclude(GONE) | missing.filter(pk__in=answering)
    return set(answering) - set(in_bulk(live, product_id).filter(pk__in=answering).values_list("pk", flat=True))


def retire_with(results: Collection[Result]) -> None:
    """Retire the pages whose last results these are, and record that as a change. Call this inside `exclusive()`."""
    Change.objects.bulk_create(
        Change(
            product_id=result.product_id,
            page_id=result.page_id,
            result=result,
            seen_at=result.checked_at,
            field="source",
            before="listed",
            after=str(result.status or ""),
        )
        for result in results
    )
    retire([result.page_id for result in results])


def retire(page_ids: Collection[int]) -> int:
    """Call this inside `exclusive()`. Nothing will look at the pages again, so their findings are closed."""
    close(Finding.objects.filter(page__in=page_ids))
    pages = Page.objects.filter(pk__in=page_ids)
    note_list_changes(pages.current())
    return pages.update(retired=True, listed_in=0, unlisted_at=None)
