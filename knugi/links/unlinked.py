"""Pages that nothing links to, and whether many have lost their links or the links have only moved."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Min, Q
from django.db.models.functions import Length

from knugi.audit import Problem, thresholds
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.spread import raise_to_errors, widespread_groups
from knugi.links.graph import UNSEEN, PageNode, read_pages
from knugi.links.page_findings import lasting_on_pages, reconcile_pages
from knugi.links.positions import Position, Positions, find_links_to, save_positions
from knugi.links.recent import Recent
from knugi.links.search import search, sought
from knugi.links.second_reading import UNLINKED, possible_losses
from knugi.links.site import Site
from knugi.models import Product, Run
from knugi.models.links import PagePosition, RunChecks
from knugi.net.urls import is_front_page

_MOST_HUBS = 3
_INCIDENT = timedelta(days=thresholds.INCIDENT_DAYS)


def has_unread_pages(product: Product) -> bool:
    """Whether a page may have links that Knugi has not read."""
    pages = product.pages.current()
    unread = pages.filter(links=None, verdict__in=("indexable", "noindex", "canonical_elsewhere"))
    return pages.filter(checked_at=None).exists() or unread.exists()


def update_positions(run: Run, site: Site, positions: Positions, *, knows_all_links: bool) -> None:
    """Store those of the whole site. A page with a link loses its finding, and one without is sought.

    Where the front page leads nowhere, a script draws the links, or the list is of a few chosen pages. Then only a page
    that had a link is sought.
    """
    had, front_leads_on = _with_finding(site), positions.front_leads_on
    linked_at = min(site.summary.reviewed_at or run.created_at, run.created_at)
    for batch in positions.compare():
        site.keep_alive()
        changed, ended = {}, []
        for pk, verdict, stored, now in batch:
            is_cut_off = verdict == "indexable" and not now.linked_from and now.clicks is None
            if pk in had:
                ended += [] if is_cut_off else [pk]
            elif is_cut_off and knows_all_links and (front_leads_on or now.was_linked):
                now = now._replace(sought_since=stored.sought_since or linked_at)
            if now != stored:
                changed[pk] = now
        reconcile_pages(site, ended, {}, [UNLINKED], of_indexable=[UNLINKED])
        save_positions(changed)


def report_unlinked(run: Run, site: Site) -> bool:
    """Open the findings of the sought pages. False when the run has pages to read first."""
    if _may_have_moved_on(site.product):
        return True
    while unlinked := search(run):
        _open_findings(site, unlinked)
    return unlinked is not None


def _may_have_moved_on(product: Product) -> bool:
    """Whether a lost link may be on a discovered page that is unread since, as when a listing moves on a page."""
    if not hasattr(product, "discovery"):
        return False
    since = sought(product).aggregate(at=Min("sought_since"))["at"]
    return bool(since) and product.pages.current().filter(discovered=True, checked_at__lt=since).exists()


def _open_findings(site: Site, unlinked: list[int]) -> None:
    for ids in batched(unlinked):
        rows = PagePosition.objects.filter(pk__in=ids)
        linked_at = {pk: at for pk, at in rows.filter(was_linked=True).values_list("pk", "sought_since") if at}
        indexable = rows.filter(page__verdict="indexable").values_list("pk", flat=True)
        problems = dict.fromkeys(indexable, Problem(UNLINKED, "", {}))
        reconcile_pages(site, problems, problems, [UNLINKED], of_indexable=[UNLINKED], last_good_at=linked_at)
        with exclusive():
            rows.update(sought_since=None)


def follow_recent_links(site: Site, recent: Recent) -> bool:
    """Update the positions that the recent pages bear on. False when only the whole site can tell what has changed."""
    changed = {page.id for page in recent.pages if (page.links or 0) > site.summary.last_links}
    changed.update(recent.list_changes)
    turned = {page.id: page for page in recent.turned}
    if not (changed or turned):
        return True
    # Pages that are known to have no link, and may have gained one.
    unlinked = _with_finding(site).union(sought(site.product).values_list("pk", flat=True))
    stored = defaultdict(Position, _positions("linked_from", changed) | _positions("pk", [*turned, *unlinked]))
    # Pages that need a link: the one that they name may have dropped it, or they are new or back.
    doubtful = {pk for pk, position in stored.items() if position.linked_from in changed}
    doubtful |= {pk for pk in turned if not stored[pk].linked_from or pk in recent.list_changes} - unlinked
    found = find_links_to(site, site.parts(changed), doubtful | unlinked)
    missing = [page for page in read_pages(doubtful - found.keys()) if _needs_a_link(site, page, stored[page.id])]
    ids = {page.id for page in missing}
    found |= find_links_to(site, site.parts_pointing_at({page.url for page in missing}), ids)
    ended = [pk for pk in unlinked if pk in found or (pk in turned and turned[pk].verdict != "indexable")]
    reconcile_pages(site, ended, {}, [UNLINKED], of_indexable=[UNLINKED])
    now = {pk: stored[pk]._replace(linked_from=None) for pk in doubtful - ids}
    now |= {pk: Position(stored[pk].clicks, True, source) for pk, source in found.items()}
    save_positions({pk: position for pk, position in now.items() if position != stored[pk]})
    has_new_front = any(
        _is_front(site, page) and page.links and stored[page.id].clicks != 0 for page in turned.values()
    )
    return ids <= found.keys() and not has_new_front


def _needs_a_link(site: Site, page: PageNode, position: Position) -> bool:
    """Whether it would be sought without one."""
    if page.verdict != "indexable" or _is_front(site, page):
        return False
    return position.was_linked or site.front_leads_on


def _is_front(site: Site, page: PageNode) -> bool:
    return is_front_page(page.url, site.product.address)


def _with_finding(site: Site) -> set[int]:
    return set(lasting_on_pages(site, [UNLINKED])[0].values_list("page", flat=True))


def _positions(field: str, page_ids: Iterable[int]) -> dict[int, Position]:
    rows = PagePosition.objects.values_list("pk", *Position._fields)
    return {pk: Position(*rest) for ids in batched(page_ids) for pk, *rest in rows.filter(Q((f"{field}__in", ids)))}


def raise_losses(run: Run, site: Site) -> list[str]:
    """Any page may hold the links now, so a loss counts once all have been crawled since.

    Returns the addresses of the pages that must be read first.
    """
    product, losses = site.product, possible_losses(site.product)
    if not losses.filter(widespread=False).exists():
        return []
    read = product.pages.current().exclude(links=None).exclude(checked_at=None).order_by("checked_at")
    if not (oldest := read.values_list("checked_at", flat=True).first()):
        return []
    settled = losses.filter(last_good_at__lte=oldest)
    if not (newest := settled.order_by("-opened_at").first()):
        return []
    since = newest.opened_at - _INCIDENT
    hits = list(settled.filter(opened_at__gte=since).values_list("pk", "page__group", "widespread"))
    unraised = [pk for pk, _, widespread in hits if not widespread]
    if len(hits) < thresholds.GROUP_PAGES or not unraised:
        return []
    if not widespread_groups(Counter(group for _, group, _ in hits), site.seen):
        return []
    if not (unread := _unread_hubs(run)):
        raise_to_errors(product, unraised)
    return unread


def _unread_hubs(run: Run) -> list[str]:
    """Once in a run, the pages that a deploy in mid-crawl is likeliest to have moved the links to."""
    with exclusive():
        if not Run.objects.filter(pk=run.pk).exists():
            return []
        run_checks = RunChecks.objects.get_or_create(run=run)[0]
        if run_checks.hubs_read:
            return []
        run_checks.hubs_read = True
        run_checks.save()
    near = run.product.pages.current().filter(position__clicks__lte=1).exclude(verdict__in=UNSEEN).exclude(links=None)
    hubs = near.order_by("position__clicks", Length("links__targets").desc(), "pk")
    return list(hubs.values_list("url", flat=True)[:_MOST_HUBS])
