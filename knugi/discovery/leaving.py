"""A discovered page leaves when nothing links to it any more. That is a change, whatever the page answers by then."""

from collections.abc import Callable, Collection
from datetime import timedelta

from django.db.models import Exists, Max, Min, OuterRef, QuerySet
from django.utils import timezone

from knugi.audit.thresholds import LINKING_PAGES_REREAD
from knugi.crawl.deletions import queue_once
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.discovery import thresholds
from knugi.discovery.graph import LinkGraph
from knugi.discovery.scope import Scope
from knugi.discovery.trials import open_held
from knugi.models import Change, Finding, Page, Run
from knugi.models.pages import GONE, MAY_LEAVE
from knugi.sources.retirement import retire


def settle_broken(scope: Scope, run: Run, keep_alive: Callable[[], None]) -> bool:
    """A held break is a finding once a page is seen to link there still. False when the run has such pages to read."""
    held = scope.product.held_problems.filter(page__on_trial=False)
    if not held.exists():
        return True
    open_held(held.exclude(Exists(Page.objects.current().filter(MAY_LEAVE, pk=OuterRef("pk")))))
    doubted = dict(held.values_list("page__url", "pk"))
    since = min(held.aggregate(at=Max("seen_at"))["at"] or run.created_at, run.created_at)
    graph = LinkGraph(scope, doubted, keep_alive)
    # The links of a page that is gone or has moved are those of the past.
    moved = Finding.objects.lasting().filter(page=OuterRef("pk"), code="became_redirect").exclude(values__towards="")
    linking = Page.objects.current().filter(held_problems=None).exclude(GONE).exclude(Exists(moved))
    fresh = linking.filter(product=scope.product, checked_at__gte=since)
    graph.read(fresh)
    graph.read(Page.objects.filter(held_problems__product=scope.product))
    linked = graph.reached([*fresh.values_list("url", flat=True), scope.state.start], through=doubted)
    for ids in batched(pk for url, pk in doubted.items() if url in linked):
        open_held(held.filter(pk__in=ids))
    if not (doubted := {url: pk for url, pk in doubted.items() if url not in linked}):
        return True

    sources: dict[str, int] = {}
    for ids in batched(graph.pages_that_may_lead_to(doubted)):
        graph.read(older := linking.filter(pk__in=ids, checked_at__lt=since))
        sources.update(older.values_list("url", "pk"))
    perhaps_linked = graph.reached(sources, through=doubted)
    let_leave([pk for url, pk in doubted.items() if url not in perhaps_linked])
    to_read = (pk for url, pk in sources.items() if not graph.reached([url]).isdisjoint(doubted))
    return not queue_once(run, next(batched(to_read, 2 * LINKING_PAGES_REREAD), []))


def let_unlinked_leave(scope: Scope, graph: LinkGraph, discovered: Collection[str]) -> list[int]:
    """`graph` has read the whole site. Pages that link only to each other leave too, unless they are most of it.

    Returns the ids of those that seem unlinked and wait for the next look.
    """
    pages = scope.product.pages.current()
    staying = [*pages.exclude(MAY_LEAVE).values_list("url", flat=True), scope.state.start]
    linked = graph.reached(staying, through=discovered).union(staying)
    if 2 * sum(url not in linked for url in discovered) > pages.count():
        linked |= graph.reached(discovered)
    unlinked = {
        pk for url, pk in pages.filter(MAY_LEAVE, held_problems=None).values_list("url", "pk") if url not in linked
    }
    doubted = unlinked.difference(scope.state.unlinked) if unlinked and _links_may_have_moved(scope) else set()
    let_leave(sorted(unlinked - doubted))
    for urls in batched(url for url in graph.left_out if url not in linked):
        with exclusive():
            scope.product.left_out.filter(url__in=urls, until__lte=timezone.now()).delete()
    return sorted(doubted)


def _links_may_have_moved(scope: Scope) -> bool:
    """Whether links changed long after some pages were read. A new post pushes the oldest on to such a page."""
    read_at = scope.product.pages.current().filter(discovered=True).aggregate(at=Min("checked_at"))["at"]
    later = read_at and read_at + timedelta(minutes=thresholds.TOGETHER_MINUTES)
    return bool(later and scope.product.page_links.filter(changed_at__gt=later).exists())


def let_leave(page_ids: Collection[int] | QuerySet[Page, int], *, why: str = "unlinked") -> None:
    for ids in batched(list(page_ids)):
        with exclusive():
            pages = Page.objects.current().filter(MAY_LEAVE, pk__in=ids)
            rows = list(pages.values_list("pk", "product").annotate(Max("results")))
            change = {"seen_at": timezone.now(), "field": "discovery", "before": "linked", "after": why}
            Change.objects.bulk_create(
                Change(product_id=product, page_id=pk, result_id=last, **change) for pk, product, last in rows if last
            )
            retire([pk for pk, _, _ in rows])
