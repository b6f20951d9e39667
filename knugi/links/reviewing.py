"""A run's work on links: choosing its checks and, once they are done, judging what is known.

A large run reviews the whole site, a part at a time. A small one reviews the pages that have been crawled or have left
the list since the last review. It looks at other pages only where those show a change that concerns them.
"""

from collections.abc import Callable
from tempfile import SpooledTemporaryFile

from django.db.models import Max
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.extract.link_list import LINK
from knugi.links.choosing import queue_checks
from knugi.links.destinations import Destinations
from knugi.links.graph import PART_PAGES
from knugi.links.index import renew_index
from knugi.links.page_findings import PageFindings
from knugi.links.positions import Positions
from knugi.links.recent import Recent
from knugi.links.second_reading import queue_readings
from knugi.links.site import Site
from knugi.links.summary import Tally
from knugi.links.target_findings import TargetFindings
from knugi.links.unlinked import (
    follow_recent_links,
    has_new_front,
    has_unread_pages,
    raise_losses,
    report_unlinked,
    update_positions,
)
from knugi.models import Run, Task
from knugi.models.links import LinkSummary, RunChecks
from knugi.net.urls import host_of, is_front_page, origin_of

# The whole site is reviewed when this share of its pages has been crawled since it last was.
WHOLE_REVIEW_SHARE = 0.25
_SPOOL_BYTES = 4 << 20


def review_links(run: Run, keep_alive: Callable[[], None]) -> bool:
    """When the run has no page left. False when it has checks to do first: call it again after those.

    It works from what is stored, so whatever a crash or a cancel leaves undone, the next run does.
    """
    if not run.done:
        return True
    if run.queued_checks.exists():
        return False
    run_checks = RunChecks.objects.filter(run=run).first() or RunChecks()
    site = Site(run.product, keep_alive)
    if run_checks.reviewed_after < run.done:
        review = _Review(run, site)
        if run_checks.chosen_after < run.done and queue_checks(run, site, last=True):
            return False
        if not (review.whole_site() if review.is_whole else review.recent_pages()):
            return False
    return report_unlinked(run, site) and not queue_readings(run, {url: url for url in raise_losses(run, site)})


def review_links_so_far(run: Run, keep_alive: Callable[[], None]) -> None:
    """During a long run, so that a broken stylesheet or menu is told long before it ends."""
    if not run.queued_checks.exists():
        site = Site(run.product, keep_alive)
        if _Review(run, site).targets_alone():
            queue_checks(run, site, last=False)


class _Review:
    """Each way to review returns False when it has queued pages to read first, and has stored nothing of its own."""

    def __init__(self, run: Run, site: Site) -> None:
        self._run, self._product, self._site = run, run.product, site
        self._summary = summary = self._site.summary
        # Noted first, so that the next review takes whatever is recorded during this one.
        self._mark = {
            "reviewed_at": timezone.now(),
            "last_result": self._product.results.aggregate(last=Max("pk", default=0))["last"],
            "last_links": self._product.page_links.aggregate(last=Max("pk", default=0))["last"],
        }
        changes = list(self._product.list_changes.order_by("pk").values_list("pk", "page", "url"))
        self._last_list_change = changes[-1][0] if changes else 0
        self._list_changes = {page: url for _, page, url in changes}
        is_scheduled = run.trigger in (Task.Trigger.CRON, Task.Trigger.JOB)
        crawled = run.done + len(self._list_changes) + (summary.crawled_since if is_scheduled else 0)
        self.is_whole = crawled >= summary.pages * WHOLE_REVIEW_SHARE or self._has_lost_its_basis()
        self._page_ids = self._site.read_list() if self.is_whole else None

    def _has_lost_its_basis(self) -> bool:
        """Whether a setting has changed, a front page has left or come back, or the last page of an origin has left."""
        urls, pages = self._list_changes.values(), self._product.pages.current()
        if self._summary.basis != self._basis() or any(is_front_page(url, self._product.address) for url in urls):
            return True
        return not all(
            pages.filter(host__name=host_of(origin), url__startswith=f"{origin}/").exists()
            for origin in set(map(origin_of, urls))
        )

    def _basis(self) -> list[object]:
        return [self._product.address, self._product.check_links, self._product.link_hosts]

    def targets_alone(self) -> bool:
        findings, recent = TargetFindings(self._site), None if self._page_ids is not None else self._recent()
        for part in self._site.parts(recent.ids if recent else self._page_ids or ()):
            findings.add(part)
        return not queue_readings(self._run, findings.update(self._run, recent))

    def whole_site(self) -> bool:
        run, site = self._run, self._site
        ids = site.read_list() if self._page_ids is None else self._page_ids
        awaits_pages = has_unread_pages(self._product)
        of_targets, of_pages, tally = TargetFindings(site), PageFindings(site), Tally(site, len(ids))
        destinations = Destinations(site)
        with SpooledTemporaryFile(_SPOOL_BYTES) as spool:
            positions, read = Positions(ids, self._product, spool), 0
            for part in site.parts(ids):
                read += len(part.pages)
                of_targets.add(part)
                of_pages.add(part)
                positions.add(part, reached := destinations.of(part.targets))
                tally.add(part, reached)
            if queue_readings(run, of_targets.update(run)):
                return False
            of_pages.update()
            self._summary.front_leads_on, self._summary.awaits_pages = positions.front_leads_on, awaits_pages
            update_positions(run, site, positions)
        tally.write(self._summary, whole=True)
        tally.forget_targets()
        tally.forget_drops()
        if self._summary.origins is not None:  # before the first review, few links have been replaced
            tally.forget_blocks()
            renew_index(self._product.pk, site.keep_alive)
        self._save(pages=read, crawled_since=0, basis=self._basis())
        return True

    def recent_pages(self) -> bool:
        run, site, summary, recent = self._run, self._site, self._summary, self._recent()
        summary.awaits_pages |= has_new_front(site, recent, destinations := Destinations(site))
        if summary.awaits_pages and not has_unread_pages(self._product):
            return self.whole_site()
        if len(recent.ids) > PART_PAGES:
            site.read_list()
        follow_recent_links(run, site, recent, destinations)
        of_targets, of_pages, tally = TargetFindings(site), PageFindings(site), Tally(site, len(recent.ids))
        for part in site.parts(recent.ids):
            of_targets.add(part)
            of_pages.add(part)
            tally.add(part, destinations.of(part.targets))
        # A page that has left the list and is still linked is now among those that a search for links reads.
        unmet = set(recent.left)
        for part in site.parts_pointing_at(recent.left):
            tally.add(part, destinations.of(part.targets))
            unmet -= {target.url for target in part.targets if target.kind == LINK and target.followed}
            if not unmet:
                break
        if queue_readings(run, of_targets.update(run, recent)):
            return False
        of_pages.update(recent)
        tally.write(summary, whole=False)
        self._save(crawled_since=summary.crawled_since + run.done)
        return True

    def _recent(self) -> Recent:
        since = min(self._summary.reviewed_at or self._run.created_at, self._run.created_at)
        return Recent(self._product.results.filter(pk__gt=self._summary.last_result), since, self._list_changes.items())

    def _save(self, **values: object) -> None:
        counted = ("targets", "checked", "hosts", "unlisted", "hubs", "front_leads_on", "awaits_pages")
        values |= {name: getattr(self._summary, name) for name in counted}
        values |= self._mark | {"origins": sorted(self._site.origins)}
        with exclusive():
            if Run.objects.filter(pk=self._run.pk).exists():
                LinkSummary.objects.update_or_create(product=self._product, defaults=values)
                RunChecks.objects.update_or_create(run=self._run, defaults={"reviewed_after": self._run.done})
                self._product.list_changes.filter(pk__lte=self._last_list_change).delete()
