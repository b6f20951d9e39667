"""Which targets a run checks, in which order, and how many."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import islice, repeat

from django.db.models import Count
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.extract.link_list import ASSETS, CANONICAL, FILES, HREFLANG, IMAGE, LINK, STYLESHEET
from knugi.hosts.leases import host_ids
from knugi.links.checking import target_ids
from knugi.links.graph import UNSEEN, Target
from knugi.links.site import Site
from knugi.links.storing import latest_gains
from knugi.links.target_findings import lasting_on_targets
from knugi.models import Host, Product, Run, Task
from knugi.models.links import QueuedCheck, RunChecks
from knugi.models.spot_checks import TamperingState
from knugi.net.urls import host_of
from knugi.timing.shares import HOUR, hourly_allowance

BASE_CHECKS = 50
PAGES_PER_CHECK = 4
# Checks may make a capped pass longer than an hour by this share.
OVERRUN = 0.1
# Of one asset's addresses that differ only in their query, so many go first. Some sites stamp each with the time.
_VARIANTS = 5
# Beyond so many targets more than a run can check, the least urgent are dropped before the next part is read.
_SPARE_TARGETS = 20_000
# A pass also takes what earlier runs had no checks left for, among the gains of so many of the pages that changed last.
_LAST_CHANGED = 200
# A target's kind, by the first word of its finding's code.
_KINDS = {"asset": STYLESHEET, "image": IMAGE, "canonical": CANONICAL, "hreflang": HREFLANG}

_ASSET, _GAINED, _NEW_OR_FAILING, _KNOWN = range(4)


def most_checks(run: Run) -> int:
    return BASE_CHECKS + run.done // PAGES_PER_CHECK


def queue_checks(run: Run, site: Site, *, last: bool) -> bool:
    """False when none is due. Before the `last` choice it takes only assets, and what pages have just gained."""
    if run.product.check_links == Product.CheckLinks.NONE:
        return False
    queued = RunChecks.objects.filter(run=run).values_list("queued", flat=True).first() or 0
    most = most_checks(run) - queued
    if most <= 0 or not (chosen := _Choice(run, site, most, _KNOWN if last else _GAINED).make()):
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


def target_of_finding(url: str, code: str) -> Target:
    """Enough of it to check it again."""
    return Target(_KINDS.get(code.partition("_")[0], LINK), url, uses=1, followed=True)


class _Choice:
    """A run takes what its own pages point at. A pass adds those with a finding, and checks each once a day."""

    def __init__(self, run: Run, site: Site, most: int, least_urgent: int) -> None:
        self._run, self._site, self._most, self._least_urgent = run, site, most, least_urgent
        self._is_pass = run.trigger == Task.Trigger.CRON
        self._since = run.product.schedule.start_of_today(run.created_at) if self._is_pass else run.created_at
        self._now = timezone.now()
        self._pace = Pace(run)
        self._due: dict[str, Target] = {}
        self._gained: set[str] = set()
        self._unjudged: set[str] = set()

    def make(self) -> list[Target]:
        read = self._run.results.exclude(page__verdict__in=UNSEEN).order_by("page__url")
        pages = list(read.values_list("page", flat=True))
        for part in self._site.parts(pages):
            self._add(part.targets, latest_gains(part.pages, part.targets))
        if self._is_pass:
            changed = self._run.product.page_links.order_by("-pk").values_list("page", "gained")[:_LAST_CHANGED]
            for part in self._site.parts({page for page, gained in changed if gained}.difference(pages)):
                gains = list(latest_gains(part.pages, part.targets))
                self._add((target for target, _ in gains if not target.known.checked_at), gains)
            found = lasting_on_targets(self._run.product).exclude(code="mixed_content").values_list("subject", "code")
            targets = [target_of_finding(url, code) for url, code in found if url not in self._due]
            self._site.look_up(targets)
            self._add(targets, ())
        return self._best()

    def _add(self, targets: Iterable[Target], gains: Iterable[tuple[Target, int]]) -> None:
        """An address that is used in several ways, say as a link and as a script, is checked as the strictest."""
        for target in filter(self._is_due, targets):
            if (first := self._due.setdefault(target.url, target)) is not target:
                first.uses += target.uses
                first.kind = max(
                    first.kind, target.kind, key=lambda kind: (kind in ASSETS, kind in FILES, kind != LINK)
                )
        gains = list(gains)
        self._unjudged.update(target.url for target, at in gains if self._awaits_spot_check(target, at))
        self._gained.update(target.url for target, at in gains if at > _checked(target) and target.url in self._due)
        if len(self._due) > self._most + _SPARE_TARGETS:
            self._due = {target.url: target for target in self._best()}
            self._gained &= self._due.keys()

    def _awaits_spot_check(self, target: Target, gained_at: int) -> bool:
        """A link to a new outside site may be an intruder's, which the next spot check tells."""
        is_fresh = self._now.timestamp() - gained_at < 24 * HOUR
        if not (is_fresh and target.is_outside and target.is_asked and target.kind == LINK):
            return False
        return self._run.product.schedule.spot_checks and target.site not in self._linked_sites

    @cached_property
    def _linked_sites(self) -> set[str]:
        return set(TamperingState.of(self._run.product).linked_sites)

    def _is_due(self, target: Target) -> bool:
        checked_at = target.known.checked_at
        limit: datetime = self._run.created_at if target.known.failing_since and target.kind in ASSETS else self._since
        # A check from the future was made by a clock that was wrong.
        return target.is_asked and not (
            (checked_at and limit <= checked_at <= self._now) or target.url in self._waiting
        )

    @cached_property
    def _waiting(self) -> set[str]:
        queued = QueuedCheck.objects.filter(run__product=self._run.product)
        return set(queued.values_list("target__url", flat=True)) if self._is_pass else set()

    def _best(self) -> list[Target]:
        ranked = (
            each for each in self._in_order() if each[0] <= self._least_urgent and each[1].url not in self._unjudged
        )
        return list(islice(self._pace.in_time(ranked), self._most))

    def _in_order(self) -> Iterator[tuple[int, Target]]:
        """Each with its urgency. Targets that are used about as much take turns among the page groups."""
        variants: Counter[str] = Counter()
        turns: Counter[tuple[int, int, int | None]] = Counter()
        ranked: list[tuple[int, int, float, int, int, Target]] = []
        for target in sorted(self._due.values(), key=longest_unchecked_first):
            checked = _checked(target)
            if target.kind in ASSETS:
                variants[path := target.url.partition("?")[0]] += 1
                urgency = _ASSET if variants[path] <= _VARIANTS else _KNOWN
            elif target.url in self._gained:
                urgency = _GAINED
            else:
                urgency = _KNOWN if checked and not target.known.failing_since else _NEW_OR_FAILING
            digits = 0 if urgency == _KNOWN else len(str(target.uses))
            turns[urgency, digits, target.group] += 1
            turn = checked if urgency == _KNOWN else turns[urgency, digits, target.group]
            ranked.append((urgency, -digits, turn, -target.uses, len(ranked), target))
        return ((urgency, target) for urgency, *_, target in sorted(ranked))


def longest_unchecked_first(target: Target) -> tuple[float, int, str]:
    return _checked(target), -target.uses, target.url


def _checked(target: Target) -> float:
    return at.timestamp() if (at := target.known.checked_at) else 0


class Pace:
    """How many checks the hosts have time for in a run."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @cached_property
    def _delays(self) -> dict[str, float]:
        return dict(Host.objects.filter(crawl_delay__gt=0).values_list("name", "crawl_delay"))

    @cached_property
    def _crawled(self) -> Counter[str]:
        return Counter(dict(self._run.results.values_list("page__host__name").annotate(Count("pk"))))

    def most_on_host(self, url: str, wanted: int) -> int:
        """How many of so many urgent requests to its host are in time."""
        return sum(1 for _ in self.in_time(repeat((_GAINED, Target(LINK, url)), wanted)))

    def in_time(self, ranked: Iterator[tuple[int, Target]]) -> Iterator[Target]:
        """Those that their host's pace lets through in an hour, or under a cap in what the pages have left of it."""
        run = self._run
        elapsed = (timezone.now() - run.created_at).total_seconds()
        taken: Counter[str] = Counter()
        for urgency, target in ranked:
            host = host_of(target.url)
            wait = max(run.interval_seconds, self._delays.get(host, 0))
            if hourly := hourly_allowance(wait):
                room: float = max(hourly, self._crawled[host] // PAGES_PER_CHECK)
                if run.cron_pass and run.cron_pass.cap:
                    left = (HOUR * (1 + OVERRUN) - max(elapsed, (self._crawled[host] - 1) * wait)) // wait
                    room = max(left, hourly * OVERRUN) if urgency <= _GAINED else left
                if taken[host] >= room:
                    continue
            taken[host] += 1
            yield target
