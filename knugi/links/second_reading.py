"""Reading the links of a few pages before an alert, in case the site has changed since they were crawled.

Such a reading is no crawl: the page gets no result, and its stored links stay.
"""

from collections.abc import Collection, Iterable, Sequence

from django.db.models import QuerySet

from knugi.audit import thresholds
from knugi.audit.targets import TargetAnswer
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.extract.link_list import ASSETS, FILES, LINK, Link
from knugi.hosts.reading import reading_of
from knugi.links.choosing import add_checks
from knugi.links.graph import Target
from knugi.links.lookup import links_from
from knugi.models import Finding, Product, Run, Task
from knugi.models.links import LinkTarget
from knugi.net.fetch import Fetch

# The kind of a queued check that reads a page.
READING = "reading"
UNLINKED = "page_unlinked"


def queue_readings(run: Run, pages: dict[str, str]) -> bool:
    """`pages` has the page to read for each target in doubt. False when there is none."""
    if not pages:
        return False
    with exclusive():
        if not run.queued_checks.exists() and Task.objects.live().filter(pk=run.pk).exists():
            # Marked now, so that the run ends even if a page cannot be read.
            mark_followed_up(run.product, pages)
            add_checks(run, [Target(READING, url) for url in dict.fromkeys(pages.values())])
    return True


def mark_followed_up(product: Product, urls: Iterable[str]) -> None:
    for some in batched(urls):
        _amend(product.link_targets.filter(url__in=some), followed_up=True)


def links_of(fetch: Fetch) -> list[Link]:
    links = reading_of(fetch).links if fetch.ok else None
    return links.unpack() if links else []


def possible_losses(product: Product) -> QuerySet[Finding]:
    """Of the pages that had a link, and have none from a page of the product."""
    return product.findings.in_states(Finding.State.OPEN).filter(code=UNLINKED).exclude(last_good_at=None)


def save_reading(product: Product, url: str, links: Sequence[Link]) -> None:
    """Call this inside `exclusive()`."""
    files = _urls(links, FILES) | _added_by_scripts(product, url, links)
    paths = {each.partition("?")[0] for each in files}
    failing = product.link_targets.exclude(failing_since=None)
    for pk, target, good_at in list(failing.values_list("pk", "url", "good_at")):
        # An address that was never seen to work may have the time in its query, and so differ at each reading.
        if target in files or (not good_at and target.partition("?")[0] in paths):
            _amend(failing.filter(pk=pk), still_used=True)
    losses = possible_losses(product).filter(widespread=False)
    # A list may go on over further pages, so a few links show where all of them have moved.
    if len(_urls(links, [LINK]).intersection(losses.values_list("page__url", flat=True))) >= thresholds.GROUP_PAGES:
        losses.update(last_good_at=None)


def _added_by_scripts(product: Product, url: str, links: Sequence[Link]) -> set[str]:
    """The page was not rendered this time. While it is sent with the same scripts, they add the same files."""
    page = product.pages.filter(url=url).first() if product.render != Product.Render.OFF else None
    stored = (page and links_from(page)) or []
    assets = _urls(links, ASSETS)
    return _urls(stored, FILES) if assets and assets <= _urls(stored, ASSETS) else set()


def _urls(links: Iterable[Link], kinds: Collection[str]) -> set[str]:
    return {link.url for link in links if link.kind in kinds}


def _amend(targets: QuerySet[LinkTarget], **values: bool) -> None:
    for row in targets.exclude(answer=None):
        answer = TargetAnswer(*row.answer or ())._asdict() | values
        targets.filter(pk=row.pk).update(answer=list(answer.values()))
