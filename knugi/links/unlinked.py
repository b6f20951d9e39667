"""Pages that nothing links to, and whether many have lost their links or the links have only moved."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Min, Q
from django.db.models.functions import Length

from knugi.audit import Problem, thresholds
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import LINK
from knugi.findings.spread import raise_to_errors, widespread_groups
from knugi.links.destinations import Destinations
from knugi.links.graph import UNSEEN, PageNode, Target, read_pages
from knugi.links.page_findings import lasting_on_pages, reconcile_pages
from knugi.links.positions import UNLISTED, Position, Positions, find_links, save_positions
from knugi.links.recent import Recent
from knugi.links.search import search, sought
from knugi.links.second_reading import UNLINKED, possible_losses
from knugi.links.site import Site
from knugi.models import Product, Run
from knugi.models.links import PagePosition, RunChecks
from knugi.net.urls import is_front_page

_MOST_HUBS = 3
_WITH_LINKS = ("indexable", "noindex", "canonical_elsewhere")
_INCIDENT = timedelta(days=thresholds.INCIDENT_DAYS)


def has_unread_pages(product: Product) -> bool:
    """Whether a page may have links that Knugi has not read."""
    return _has_new_pages(product) or product.pages.current().filter(links=None, verdict__in=_WITH_LINKS).exists()


def _has_new_pages(product: Product) -> bool:
    """Those that have not been crawled since they joined the list, or since discovery brought them back."""
    pages = product.pages.current()
    return pages.filter(checked_at=None).exists() or pages.filter(status=None, verdict__in=_WITH_LINKS).exists()


def update_positions(run: Run, site: Site, positions: Positions) -> None:
    """Store those of the whole site. A page with a link loses its finding, and one without is sought."""
    had, linked_at = _with_finding(site), _last_review(run, site)
    for batch in positions.compare():
        site.keep_alive()
        changed, ended = {}, []
        for pk, verdict, stored, now in batch:
            is_cut_off = verdict == "indexable" and not now.linked_from and now.clicks is None
            if pk in had:
                ended += [] if is_cut_off else [pk]
            elif is_cut_off and _is_sought(site, now):
                now = now._replace(sought_since=stored.sought_since or linked_at)
            if now != stored:
                changed[pk] = now
        reconcile_pages(site, ended, {}, [UNLINKED], of_indexable=[UNLINKED])
        save_positions(changed)


def _last_review(run: Run, site: Site) -> datetime:
    return min(site.summary.reviewed_at or run.created_at, run.created_at)


def _is_sought(site: Site, position: Position) -> bool:
    """Of an indexable page to which no listed page links.

    Where the front page leads nowhere, a script draws the links, or the list is of a few chosen pages. Then only a page
    that had a link is sought.
    """
    leads_on = site.summary.front_leads_on
    return leads_on is not None and not site.summary.awaits_pages and (leads_on or position.was_linked)


def report_unlinked(run: Run, site: Site) -> bool:
    """Open the findings of the sought pages. False when the run has pages to read first."""
    since = sought(site.product).aggregate(at=Min("sought_since"))["at"]
    if not since or _has_new_pages(site.product) or _may_have_moved_on(site.product, since):
        return True
    while unlinked := search(run):
        _open_findings(site, unlinked)
    return unlinked is not None


def _may_have_moved_on(product: Product, since: datetime) -> bool:
    """Whether a lost link may be on a discovered page that is unread since, as when a listing moves on a page."""
    return product.pages.current().filter(discovered=True, checked_at__lt=since).exists()


def _open_findings(site: Site, unlinked: list[int]) -> None:
    for ids in batched(unlinked):
        rows = PagePosition.objects.filter(pk__in=ids)
        linked_at = {pk: at for pk, at in rows.filter(was_linked=True).values_list("pk", "sought_since") if at}
        indexable = rows.filter(page__verdict="indexable").values_list("pk", flat=True)
        problems = dict.fromkeys(indexable, Problem(UNLINKED, "", {}))
        reconcile_pages(site, problems, problems, [UNLINKED], of_indexable=[UNLINKED], last_good_at=linked_at)
        with exclusive():
            rows.update(sought_since=None)


def has_new_front(site: Site, recent: Recent, destinations: Destinations) -> bool:
    """Whether a front page is new, or has gained its first link to another or lost its last. That concerns them all."""
    fronts = [page for page in recent.pages if page.links and _is_front(site, page)]
    if fronts and PagePosition.objects.filter(pk__in=[page.id for page in fronts], clicks=0).count() < len(fronts):
        return True
    changed = [page.id for page in fronts if (page.links or 0) > site.summary.last_links]
    return bool(changed) and bool(find_links(destinations, site.parts(changed))) != site.summary.front_leads_on


def follow_recent_links(run: Run, site: Site, recent: Recent, destinations: Destinations) -> None:
    """Update the positions that the recent pages bear on, as `update_positions` would."""
    changed = {page.id for page in recent.pages if (page.links or 0) > site.summary.last_links}
    changed.update(recent.list_changes)
    found = find_links(destinations, site.parts(changed))
    # Those that are new, back or indexable again need a link, and a new redirect may have given one to another.
    unsure = {page.id for page in recent.turned}.union(destinations.of(_new_redirects(site, recent)).values())
    stored = defaultdict(Position, _positions("linked_from", changed) | _positions("pk", unsure.union(found)))
    doubtful = {pk for pk, position in stored.items() if position.linked_from in changed}
    doubtful |= {pk for pk in unsure if not stored[pk].linked_from}
    doubtful |= {pk for pk in unsure.intersection(recent.list_changes) if stored[pk].linked_from != UNLISTED}
    found = {pk: source for pk, source in found.items() if pk in doubtful or not stored[pk].linked_from}
    pages = read_pages(doubtful - found.keys())
    missing = {page.id: page.url for page in pages if page.verdict == "indexable" and not _is_front(site, page)}
    if missing:
        parts = site.parts_pointing_at(destinations.addresses_of(missing.values()))
        found |= find_links(destinations, parts, missing)

    now = {pk: stored[pk]._replace(linked_from=None, sought_since=None) for pk in doubtful}
    now |= {pk: Position(stored[pk].clicks, True, source) for pk, source in found.items()}
    cut_off, had = missing.keys() - found.keys(), _with_finding(site, now)
    for pk in cut_off:
        is_sought = pk not in had and _is_sought(site, stored[pk])
        since = (stored[pk].sought_since or _last_review(run, site)) if is_sought else None
        now[pk] = Position(None, stored[pk].was_linked, None, since)
    reconcile_pages(site, had - cut_off, {}, [UNLINKED], of_indexable=[UNLINKED])
    save_positions({pk: position for pk, position in now.items() if position != stored[pk]})


def _new_redirects(site: Site, recent: Recent) -> list[Target]:
    """Pages that have begun to redirect, and other addresses that did so at a recent check."""
    checked = site.product.link_targets.filter(checked_at__gte=recent.since).values_list("url", "destination")
    urls = [url for url, destination in checked if destination is not None]
    urls += [page.url for page in recent.turned if page.verdict == "redirect"]
    site.look_up(targets := [Target(LINK, url, followed=True) for url in urls])
    return targets


def _is_front(site: Site, page: PageNode) -> bool:
    return is_front_page(page.url, site.product.address)


def _with_finding(site: Site, among: Iterable[int] | None = None) -> set[int]:
    return {pk for rows in lasting_on_pages(site, [UNLINKED], among) for pk in rows.values_list("page", flat=True)}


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
