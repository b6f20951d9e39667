"""Looking for links to a page on the pages that are not in the list, before saying that nothing links to it.

A list often leaves out pagination and archives. The search reads those that listed pages link to, and goes on through
the further pages of each listing. It ends when every sought page is found, and may take several runs.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field

from django.db.models import Exists, Max, OuterRef, QuerySet

from knugi.audit import thresholds
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import LINK, Link
from knugi.links.choosing import Pace, add_checks, most_checks
from knugi.links.destinations import Destinations
from knugi.links.graph import Target
from knugi.links.positions import UNLISTED
from knugi.links.site import Site
from knugi.links.summary import is_numbered_page, may_hold_links
from knugi.models import Page, Product, Run, Task
from knugi.models.links import LinkSummary, PagePosition, RunChecks

# The kind of a queued check that reads such a page.
SEARCH = "search"
# Some sites have pages without end. After so many, the search counts as complete.
MOST_PAGES = 2000
_PAGES_AT_ONCE = 5
_NUMBER = re.compile(r"\d+")


@dataclass
class _Search:
    """Stored in `LinkSummary.search`."""

    # The latest `sought_since` when it began. A page that loses its links later needs a search of its own.
    settles: str
    unread: list[str]
    read: list[str] = field(default_factory=list)
    # Those that could not be read once. They get a second try, in the next run.
    failed: list[str] = field(default_factory=list)


def sought(product: Product) -> QuerySet[PagePosition]:
    """A discovered page is never sought: it leaves when nothing links to it."""
    # With a join, SQLite would go through all pages in the place of those that are sought.
    page = product.pages.current().filter(pk=OuterRef("pk"), discovered=False)
    return PagePosition.objects.filter(Exists(page), sought_since__isnull=False)


def search(run: Run) -> list[int] | None:
    """Returns the sought pages that nothing links to, or None when the run has pages to read first."""
    positions = sought(run.product)
    if not (newest := positions.aggregate(newest=Max("sought_since"))["newest"]):
        return []
    with exclusive():
        if not (summary := LinkSummary.objects.filter(product=run.product).first()):
            return []
        is_under_way = summary.search and positions.filter(sought_since__lte=summary.search["settles"]).exists()
        state = _Search(**summary.search or {}) if is_under_way else _Search(newest.isoformat(), summary.hubs)
        if state.unread:
            if not _queue_next(run, state):
                return []
            _store(run.product, state)
            return None
        _store(run.product, None)
    return list(positions.filter(sought_since__lte=state.settles).values_list("pk", flat=True))


def save_searched(run: Run, url: str, links: Sequence[Link] | None) -> None:
    """Call this inside `exclusive()`, once the page's check has left the queue. `links` is None if it was not read."""
    site = Site(run.product)
    if not site.summary.search or url not in (state := _Search(**site.summary.search)).unread:
        return
    state.unread.remove(url)
    if links is None and url not in state.failed:
        state.failed.append(url)
        state.unread.append(url)
        RunChecks.objects.filter(run=run).update(searches_left=0)
    else:
        state.read.append(url)
        known = {*state.read, *state.unread}
        further = [each for each in _follow(site, url, links or ()) if each not in known]
        state.unread = (further + state.unread)[: MOST_PAGES - len(state.read)]
    if not sought(run.product).exists():
        _store(run.product, None)
        run.queued_checks.filter(kind=SEARCH).delete()
        return
    _store(run.product, state)
    if not run.queued_checks.filter(kind=SEARCH).exists():
        _queue_next(run, state)


def _follow(site: Site, url: str, links: Iterable[Link]) -> list[str]:
    """Note the sought pages that it links to. If it is a listing, returns the addresses of its further pages."""
    followed = {link.url: not link.nofollow for link in links if link.kind == LINK}
    site.look_up(targets := [Target(LINK, each, followed=is_followed) for each, is_followed in followed.items()])
    reached = Destinations(site).of(targets)
    is_listing = False
    for ids in batched(set(reached.values())):
        # A calendar links to nothing but the menu.
        is_listing |= Page.objects.filter(pk__in=ids).exclude(position__clicks__lte=1).exists()
        found = PagePosition.objects.filter(pk__in=ids, sought_since__isnull=False)
        found.update(sought_since=None, linked_from=UNLISTED, was_linked=True)
    hubs = (each.url for each in targets if each.is_asked and not each.is_outside and may_hold_links(each, reached))
    return [each for each in hubs if is_numbered_page(each) or _shape(each) == _shape(url)] if is_listing else []


def _shape(url: str) -> str:
    return _NUMBER.sub("0", url)


def _queue_next(run: Run, state: _Search) -> bool:
    """False when the run may read no more. It may read as many as it may check, or all if links may be lost widely."""
    if run.product.check_links == Product.CheckLinks.NONE or not Task.objects.live().filter(pk=run.pk).exists():
        return False
    run_checks = RunChecks.objects.get_or_create(run=run)[0]
    if run_checks.searches_left is None:
        is_urgent = sought(run.product).filter(was_linked=True).count() >= thresholds.GROUP_PAGES
        wanted = MOST_PAGES if is_urgent else most_checks(run)
        run_checks.searches_left = Pace(run).most_on_host(state.unread[0], wanted) if state.unread else 0
    urls = state.unread[: min(_PAGES_AT_ONCE, run_checks.searches_left)]
    run_checks.searches_left -= len(urls)
    run_checks.save()
    add_checks(run, [Target(SEARCH, url) for url in urls])
    return bool(urls)


def _store(product: Product, state: _Search | None) -> None:
    LinkSummary.objects.filter(product=product).update(search=asdict(state) if state else None)
