"""Whether many pages have lost all links to them, or the links have only moved."""

from collections import Counter
from datetime import datetime, timedelta
from heapq import nlargest

from knugi.audit import thresholds
from knugi.db.locking import exclusive
from knugi.extract.link_list import LINK, url_hash
from knugi.findings.spread import raise_to_errors, widespread_groups
from knugi.links.positions import Positions
from knugi.links.second_reading import possible_losses
from knugi.links.storing import latest_gains
from knugi.links.targets import Targets
from knugi.models import Run
from knugi.models.links import RunChecks

_MOST_NEW_PAGES = 5
_MOST_HUBS = 3
_INCIDENT = timedelta(days=thresholds.INCIDENT_DAYS)


def raise_losses(run: Run, targets: Targets, positions: Positions) -> list[str]:
    """Any page may hold the links now, so a loss counts once all have been crawled since.

    Returns the addresses of the pages that must be read first.
    """
    product, pages = targets.graph.product, targets.graph.pages.values()
    if not (oldest := min((page.checked_at for page in pages if page.blocks is not None), default=None)):
        return []
    settled = possible_losses(product).filter(last_good_at__lte=oldest)
    if not (newest := settled.order_by("-opened_at").first()):
        return []
    since = newest.opened_at - _INCIDENT
    hits = list(settled.filter(opened_at__gte=since).values_list("pk", "page__group", "widespread"))
    unraised = [pk for pk, _, widespread in hits if not widespread]
    sizes = Counter(page.group for page in pages if page.checked_at and page.is_seen)
    if not (unraised and widespread_groups(Counter(group for _, group, _ in hits), sizes)):
        return []
    if not (unread := _unread_new_pages(targets, since) + _unread_hubs(run, positions)):
        raise_to_errors(product, unraised)
    return unread


def _unread_new_pages(targets: Targets, since: datetime) -> list[str]:
    gains = latest_gains(page.gained for page in targets.graph.pages.values())
    new = {
        (target.uses, gains[url_hash(target.url)], target.url): answer
        for target in targets.asked
        if target.kind == LINK and gains.get(url_hash(target.url), 0) >= since.timestamp()
        if (answer := targets.known(target).answer) and answer.html and not targets.is_outside(target)
    }
    return [each[-1] for each in nlargest(_MOST_NEW_PAGES, new) if not new[each].followed_up]


def _unread_hubs(run: Run, positions: Positions) -> list[str]:
    """Once in a run, the pages that a deploy in mid-crawl is likeliest to have moved the links to."""
    with exclusive():
        if not Run.objects.filter(pk=run.pk).exists():
            return []
        run_checks = RunChecks.objects.get_or_create(run=run)[0]
        if run_checks.hubs_read:
            return []
        run_checks.hubs_read = True
        run_checks.save()
    near = (page for page, clicks in positions.clicks.items() if clicks <= 1 and page.is_seen)
    hubs = nlargest(_MOST_HUBS, near, lambda page: (page in positions.front, sum(1 for _ in page.targets())))
    return [page.url for page in hubs]
