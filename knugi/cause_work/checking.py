"""Check again: having a cause's subjects looked at now, by whatever found them, and saying what came of it.

Nothing is judged here. The findings are marked as `unseen`, and the mark goes when one is met again.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from knugi.audit.codes import CODES, About
from knugi.audit.codes.browser import BROWSER
from knugi.audit.codes.google import GOOGLE
from knugi.audit.codes.search_console import SEARCH_CONSOLE
from knugi.audit.codes.tampering import TAMPERING
from knugi.cause_work.assigning import work_on
from knugi.crawl.due import longest_unchecked
from knugi.crawl.runs import start_run
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.links.choosing import add_checks, target_of_finding
from knugi.links.graph import UNSEEN, Target
from knugi.links.index import pages_that_may_point_at
from knugi.links.lookup import page_ids, read_links
from knugi.links.site import Site
from knugi.messages import Message, Refusal
from knugi.models import Finding, Page, Task
from knugi.models.alerts import NEVER
from knugi.models.cause_work import CauseWork
from knugi.models.links import PageLinks
from knugi.models.pages import Outcome
from knugi.models.tasks import TaskQuerySet
from knugi.net.urls import normalise
from knugi.redirects.maps import check_rows_of
from knugi.search_console.google.reading import read_now
from knugi.sources.syncing import start_sync
from knugi.spot_checks.starting import start_spot_check

# Where a cause's subjects are no pages, at most so many of the pages that bear on it are crawled.
MOST_RELATED_PAGES = 50
# Only spot checks see these.
_OF_SPOT_CHECKS = {"sitemap_broken", "site_redirect_lost", *BROWSER, *TAMPERING}


class CheckOutcome(NamedTuple):
    """What has become of a cause's findings since its check began."""

    fixed: int
    still_there: int
    unseen: int
    # They ended without a fix.
    closed: int

    @property
    def is_fixed(self) -> bool:
        return 0 < self.fixed == sum(self)

    @property
    def headline(self) -> Message:
        if self.is_fixed:
            return Message("It is fixed.")
        if self.still_there:
            return Message("It is partly fixed.") if self.fixed else Message("It is still there.")
        if self.unseen:
            return Message("Not all of it could be seen, so whether it is fixed is not known.")
        return Message("It has ended without a fix: another problem took its place, or it is no longer watched.")


def start_check(findings: QuerySet[Finding], owner: User | None = None) -> CauseWork:
    """Queue a check of the one cause of these findings, unless one is under way, and return at once."""
    with exclusive():
        work, *others = work_on(findings)
        if others:
            raise Refusal("Choose the findings of one cause.")
        if tasks_of(work).live().exists():
            return work
    if not (example := _open(work).first()):
        raise Refusal("This cause has no open finding.")
    # Reading a site's links takes too long for the write lock.
    pages = _pages_to_crawl(work, example)
    with exclusive():
        work.refresh_from_db()
        if not tasks_of(work).live().exists():
            work.checked_at = timezone.now()
            work.check_tasks = [task.pk for task in _start(work, example, pages, owner)]
            work.save(update_fields=["checked_at", "check_tasks"])
            _open(work).update(unseen=True)
    return work


def tasks_of(work: CauseWork) -> TaskQuerySet[Task]:
    """Those of its last check, with the ones that go on from its run."""
    own = Q(pk__in=work.check_tasks) | Q(options__run__in=work.check_tasks, pk__gt=min(work.check_tasks, default=0))
    return Task.objects.filter(own, product=work.product_id)


def _open(work: CauseWork) -> QuerySet[Finding]:
    return work.findings.filter(state=Finding.State.OPEN)


def _start(work: CauseWork, example: Finding, pages: list[int], owner: User | None) -> Iterator[Task]:
    product, kind = work.product, example.subject_kind
    if work.code in _OF_SPOT_CHECKS:
        yield start_spot_check(product, cause=[work.code, work.key])
    elif work.code in GOOGLE or work.code in SEARCH_CONSOLE:
        yield read_now(product, owner)
    elif kind == Finding.Kind.SOURCE:
        yield start_sync(product, owner=owner)
    elif kind == Finding.Kind.REDIRECT:
        yield check_rows_of(product, _open(work), owner)
    else:
        if work.code in ("sitemap_to_redirect", "sitemap_to_noindex"):  # the sitemap may have stopped listing them
            yield start_sync(product, owner=owner)
        yield (run := start_run(product, pages, owner=owner))
        if kind == Finding.Kind.TARGET:
            add_checks(run, [target for target in _targets(work) if _is_asked(work, target)])


def _pages_to_crawl(work: CauseWork, example: Finding) -> list[int]:
    """The cause's own pages, and those that can show it to be gone. None where no crawl is needed."""
    pages, findings = work.product.pages.current(), _open(work)
    match example.subject_kind:
        case Finding.Kind.PAGE:
            own = list(findings.exclude(page=None).values_list("page", flat=True))
            return own + _related_to_pages(work, pages)
        case Finding.Kind.TARGET:
            listed = page_ids(work.product_id, list(findings.values_list("subject", flat=True)), current=True)
            return [*listed.values(), *_pointing_at(work)] or _first(pages, 1)
        case Finding.Kind.HOST:
            return [pk for each in findings for pk in _of_host(each, pages.filter(url__startswith=each.subject))]
        case Finding.Kind.PRODUCT:
            shells = _first(pages.filter(text__drawn_by_script=True), None) if work.code == "drawn_by_script" else []
            return shells or _first(pages, MOST_RELATED_PAGES)
    return []


def _first(pages: QuerySet[Page], most: int | None) -> list[int]:
    return list(longest_unchecked(pages).values_list("pk", flat=True)[:most])


def _of_host(finding: Finding, pages: QuerySet[Page]) -> list[int]:
    """A firewall must let every page through that it has challenged. Otherwise one page speaks for its host."""
    challenged = _first(pages.filter(outcome=Outcome.CHALLENGED), None) if finding.code == "host_challenged" else []
    return challenged or _first(pages, 1)


def _related_to_pages(work: CauseWork, pages: QuerySet[Page]) -> list[int]:
    """A fault that lies between pages may have been mended on the other side."""
    if work.code == "hreflang_unreturned":
        urls = {normalise(values["url"]) for values in _open(work).values_list("values", flat=True)}
        return list(page_ids(work.product_id, urls, current=True).values())
    if work.code == "page_unlinked":
        near_the_front = pages.filter(position__clicks__lte=1).order_by("position__clicks", "pk")
        return list(near_the_front.values_list("pk", flat=True)[:MOST_RELATED_PAGES])
    return []


def _pointing_at(work: CauseWork) -> list[int]:
    """The longest unchecked first, so that another check goes on with the rest."""
    urls = _open(work).values_list("subject", flat=True)
    read_at = {
        pk: at
        for ids in batched(pages_that_may_point_at(work.product_id, urls, lambda: None))
        for pk, at in Page.objects.current().filter(pk__in=ids).values_list("pk", "checked_at")
    }
    return sorted(read_at, key=lambda pk: read_at[pk] or NEVER)[: max(MOST_RELATED_PAGES, len(urls))]


def _targets(work: CauseWork) -> list[Target]:
    targets = [target_of_finding(url, work.code) for url in _open(work).values_list("subject", flat=True)]
    Site(work.product).look_up(targets)
    return targets


def _is_asked(work: CauseWork, target: Target) -> bool:
    """Mixed content is a fault of the pages that name the address, whatever it answers."""
    return target.is_asked and work.code != "mixed_content"


def outcome_of(work: CauseWork) -> CheckOutcome:
    """Of a cause whose check has ended. What was accepted meanwhile is not counted."""
    assert work.checked_at
    ended = work.findings.filter(resolved_at__gte=work.checked_at, accepted_at=None)
    fixed, seen = ended.filter(state=Finding.State.RESOLVED).count(), _count_seen(work, work.checked_at)
    return CheckOutcome(fixed, seen, _open(work).count() - seen, ended.count() - fixed)


def _count_seen(work: CauseWork, since: datetime) -> int:
    """The open findings that were met again. Reviews of a site go by stored pages, so there the pages' times tell."""
    about, findings = CODES[work.code].about, _open(work)
    read = work.product.pages.filter(checked_at__gte=since, unlisted_at=None).exclude(verdict__in=UNSEEN)
    if about in (About.ASSET, About.TARGET):
        return _count_seen_targets(work, since)
    if about is About.LINKED_PAGE or work.code == "title_shared":
        return findings.filter(page__in=read).count()
    if work.code in ("drawn_by_script", "watch_unmatched") and not read.exists():
        return 0
    return findings.filter(unseen=False).count()


def _count_seen_targets(work: CauseWork, since: datetime) -> int:
    """Those that gave a telling answer, and at which a page that the check has read still points."""
    read = PageLinks.objects.filter(page__results__run__in=work.check_tasks, page__good_at__gte=since)
    used = {link.url for links in read_links(work.product_id, list(read)) for link in links}
    rows = work.product.link_targets.filter(checked_at__gte=since)
    answered = set(
        (rows if work.code == "asset_blocked" else rows.filter(allowed_at__gte=since)).values_list("url", flat=True)
    )
    return sum(each.url in used and (each.url in answered or not _is_asked(work, each)) for each in _targets(work))
