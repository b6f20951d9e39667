"""Which targets a run checks, in which order, and how many."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from django.db.models import Count
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.extract.link_list import ASSETS, FILES, LINK, url_hash
from knugi.hosts.leases import host_ids
from knugi.links.graph import Target
from knugi.links.storing import latest_gains
from knugi.links.targets import Targets, target_ids
from knugi.models import Host, Run, Task
from knugi.models.links import QueuedCheck, RunChecks
from knugi.net.urls import host_of
from knugi.timing.shares import HOUR, hourly_allowance

BASE_CHECKS = 50
PAGES_PER_CHECK = 4
# Checks may make a capped pass longer than an hour by this share.
OVERRUN = 0.1
# Of one asset's addresses that differ only in their query, so many go first. Some sites stamp each with the time.
_VARIANTS = 5

_ASSET, _GAINED, _NEW_OR_FAILING, _KNOWN = range(4)


def queue_checks(run: Run, targets: Targets, *, last: bool) -> bool:
    """False when none is due. Before the `last` choice it takes only assets, and what pages have just gained."""
    run_checks = RunChecks.objects.filter(run=run).first() or RunChecks(run=run)
    chosen = []
    if targets.asked:
        ranked = (each for each in in_order(targets, _due(run, targets)) if last or each[0] <= _GAINED)
        chosen = list(
            islice(_in_time(run, ranked), max(0, BASE_CHECKS + run.done // PAGES_PER_CHECK - run_checks.queued))
        )
    if not chosen:
        return False
    with exclusive():
        run_checks = RunChecks.objects.get_or_create(run=run)[0]
        is_taken = run_checks.chosen_after >= run.done or run.queued_checks.exists()  # by another worker
        if is_taken or not Task.objects.live().filter(pk=run.pk).exists():
            return True
        add_checks(run, chosen)
        run_checks.queued += len(chosen)
        run_checks.chosen_after = run.done if last else 0
        run_checks.save()
    return True


def add_checks(run: Run, chosen: list[Target]) -> None:
    """Call this inside `exclusive()`."""
    ids = target_ids(run.product.pk, (target.url for target in chosen))
    hosts = host_ids(host_of(target.url) for target in chosen)
    QueuedCheck.objects.bulk_create(
        QueuedCheck(run=run, target_id=ids[each.url], host_id=hosts[host_of(each.url)], kind=each.kind)
        for each in chosen
    )
    Host.objects.filter(pk__in=run.queued_checks.values("host")).update(due_at=0)


def in_order(targets: Targets, due: list[Target]) -> Iterator[tuple[int, Target]]:
    """Each address once, with its urgency. Targets that are used about as much take turns among the page groups."""
    gains = latest_gains(page.gained for page in targets.graph.pages.values())
    variants: Counter[str] = Counter()
    turns: Counter[tuple[int, int, int | None]] = Counter()
    ranked: list[tuple[int, int, float, int, int, Target]] = []
    for target in sorted(_one_for_each_address(due), key=lambda each: (_checked(targets, each), -each.uses, each.url)):
        checked = _checked(targets, target)
        if target.kind in ASSETS:
            variants[path := target.url.partition("?")[0]] += 1
            urgency = _ASSET if variants[path] <= _VARIANTS else _KNOWN
        elif gains.get(url_hash(target.url), 0) > checked:
            urgency = _GAINED
        else:
            urgency = _KNOWN if checked and not targets.known(target).failing_since else _NEW_OR_FAILING
        digits = 0 if urgency == _KNOWN else len(str(target.uses))
        turns[urgency, digits, target.group] += 1
        turn = checked if urgency == _KNOWN else turns[urgency, digits, target.group]
        ranked.append((urgency, -digits, turn, -target.uses, len(ranked), target))
    return ((urgency, target) for urgency, *_, target in sorted(ranked))


def _checked(targets: Targets, target: Target) -> float:
    return at.timestamp() if (at := targets.known(target).checked_at) else 0


def _one_for_each_address(due: list[Target]) -> list[Target]:
    """An address that is used in several ways, say as a link and as a script, is checked as the strictest."""
    strictest_last = sorted(due, key=lambda each: (each.kind in ASSETS, each.kind in FILES, each.kind != LINK))
    return list({target.url: target for target in strictest_last}.values())


def _due(run: Run, targets: Targets) -> list[Target]:
    """A pass takes what has not been checked today. Any other run takes what its own pages point at."""
    candidates, since = targets.asked, run.created_at
    waiting: set[str] = set()
    if run.trigger == Task.Trigger.CRON:
        schedule = run.product.schedule
        since = schedule.start_of_today(run.created_at)
        waiting.update(QueuedCheck.objects.filter(run__product=run.product).values_list("target__url", flat=True))
    else:
        pages = (page for page in targets.graph.pages.values() if page.blocks and page.was_read_since(since))
        blocks = {block for page in pages for block in page.blocks or ()}
        candidates = candidates.intersection(target for block in blocks for target in block.targets)

    def is_due(target: Target) -> bool:
        known = targets.known(target)
        limit: datetime = run.created_at if known.failing_since and target.kind in ASSETS else since
        # A check from the future was made by a clock that was wrong.
        return not (known.checked_at and limit <= known.checked_at <= now) and target.url not in waiting

    now = timezone.now()
    return list(filter(is_due, candidates))


def _in_time(run: Run, ranked: Iterator[tuple[int, Target]]) -> Iterator[Target]:
    """Those that their host's pace lets through in an hour, or under a cap in what the pages have left of it."""
    delays = dict(Host.objects.filter(crawl_delay__gt=0).values_list("name", "crawl_delay"))
    is_capped = bool(run.cron_pass and run.cron_pass.cap)
    crawled = Counter(dict(run.results.values_list("page__host__name").annotate(Count("pk"))))
    elapsed = (timezone.now() - run.created_at).total_seconds()
    taken: Counter[str] = Counter()
    for urgency, target in ranked:
        host = host_of(target.url)
        wait = max(run.interval_seconds, delays.get(host, 0))
        if hourly := hourly_allowance(wait):
            room: float = max(hourly, crawled[host] // PAGES_PER_CHECK)
            if is_capped:
                left = (HOUR * (1 + OVERRUN) - max(elapsed, (crawled[host] - 1) * wait)) // wait
                room = max(left, hourly * OVERRUN) if urgency <= _GAINED else left
            if taken[host] >= room:
                continue
        taken[host] += 1
        yield target
