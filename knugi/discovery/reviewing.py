"""Discovery's part in the review of a run. It asks for no page: it reads stored links, and has the crawl go on."""

from datetime import timedelta

from django.db.models import F, Max, Q, Sum
from django.utils import timezone

from knugi.crawl.queue import enqueue
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.discovery import thresholds
from knugi.discovery.graph import LinkGraph
from knugi.discovery.intake import MOST_PATTERNS, Intake, Unread
from knugi.discovery.leaving import let_leave, let_unlinked_leave, settle_broken
from knugi.discovery.pages import bring_back, not_left_out
from knugi.discovery.scope import Scope, has_discovery
from knugi.discovery.trials import end_trials
from knugi.hosts.polite import PoliteFetcher
from knugi.links.reviewing import WHOLE_REVIEW_SHARE
from knugi.models import Host, Page, Product, Run, Task
from knugi.models.discovery import Discovery
from knugi.models.pages import MAY_LEAVE
from knugi.net.urls import host_of
from knugi.search_console.pages import unwatched_pages
from knugi.sources.pages import add_on_trial
from knugi.tasks.work import Work
from knugi.timing.shares import hourly_allowance


def review_discovery(run: Run, work: Work, *, is_last: bool) -> bool:
    """Before the rest of a review. False when the run has more pages to read first."""
    if not has_discovery(run.product):
        return True
    scope = Scope(run.product)
    if run.product.held_problems.exists():
        if further := end_trials(scope, work.progress):
            _save(scope, waiting=list(dict.fromkeys([*scope.state.waiting, *further])))
        if not settle_broken(scope, run, work.progress):
            return False
    if not is_last:
        return True
    if run.trigger == Task.Trigger.SPOT:
        if scope.state.is_on and _would_end_first_crawl(run.product):
            _follow_links(scope, run, work, whole=False)
            add_the_rest(run, work)
        return True
    if not scope.state.is_on:
        _end_discovery(run.product)
        return True
    return not (
        _follow_links(scope, run, work, whole=False)
        or (_is_survey_due(scope) and _follow_links(scope, run, work, whole=True))
    )


def add_the_rest(run: Run, work: Work) -> None:
    """As a run ends, add what it had no room for. Until now those were links, so that a broken one was checked."""
    if has_discovery(run.product) and (scope := Scope(run.product)).state.is_on:
        if scope.state.waiting:
            with PoliteFetcher(work.heartbeat, run.product, work.sleep, after=run) as fetcher:
                intake = Intake(scope, fetcher)
                intake.offer(dict.fromkeys(filter(None, map(scope.own, scope.state.waiting)), ""))
            add_on_trial(run.product, intake.chosen)
            bring_back(run.product, intake.returning)
            _save(scope, waiting=intake.deferred, unread=_merged(scope.state.unread, intake.unread()))
        if run.product.discover:
            visited = (url for url in unwatched_pages(run.product) if scope.own(url) == url)
            add_on_trial(run.product, not_left_out(run.product, visited, timezone.now()), discovered=False)


def _would_end_first_crawl(product: Product) -> bool:
    """Whether a spot check has read the last known page, so that no run would come to follow the links."""
    return (
        product.schedule.in_first_crawl
        and not product.pages.current().filter(checked_at=None).exists()
        and not Run.objects.live().without_spot_checks().filter(product=product).exists()
    )


def _follow_links(scope: Scope, run: Run, work: Work, *, whole: bool) -> bool:
    """Those that have changed, or those of the `whole` site. Returns whether the run has got further pages."""
    product, state = scope.product, scope.state
    marks = {"last_links": product.page_links.aggregate(last=Max("pk", default=0))["last"]}
    discovered = set(product.pages.current().filter(MAY_LEAVE).values_list("url", flat=True)) if whole else set()
    graph = LinkGraph(scope, discovered, work.progress)
    changed = product.page_links.filter(pk__gt=state.last_links).values("page")
    pages = product.pages.all() if whole else Page.objects.filter(pk__in=changed)
    with PoliteFetcher(work.heartbeat, product, work.sleep, after=run) as fetcher:
        intake = Intake(scope, fetcher, is_survey=whole)
        first = [state.start] * bool(state.start and whole) + state.waiting
        intake.offer(dict.fromkeys(filter(None, map(scope.own, first)), ""))
        graph.read(pages.filter(on_trial=False), intake)
    if whole:
        if _is_reread(scope) and not intake.returning:
            marks["unlinked"] = let_unlinked_leave(scope, graph, discovered)
            marks["surveyed_at"] = timezone.now()
        marks |= {"basis": _basis(scope), "last_result": product.results.aggregate(last=Max("pk", default=0))["last"]}
    bring_back(product, intake.returning)
    with exclusive():
        room = _room(scope, run)
        taken = intake.chosen[:room]
        add_on_trial(product, taken)
        unread = _merged([] if whole else state.unread, intake.unread())
        _save(scope, waiting=[*intake.chosen[len(taken) :], *intake.deferred], unread=unread, **marks)
        queued = sum(enqueue(run, product.pages.filter(url__in=urls, queued=None)) for urls in batched(taken))
        for ids in batched(intake.returning[: room and room - queued]):
            queued += enqueue(run, product.pages.filter(pk__in=ids, queued=None).exclude(results__run=run))
        if queued:
            run.options["discovery_steps"] = run.options.get("discovery_steps", 0) + 1
            run.save(update_fields=["options"])
    return bool(queued)


def _room(scope: Scope, run: Run) -> int | None:
    """How many more pages the run may take, or None for any number. A run of chosen pages takes none."""
    run.refresh_from_db(fields=["options", "state", "total", "postponed"])
    if not run.is_live or run.postponed or run.options.get("discovery_steps", 0) >= thresholds.MOST_STEPS:
        return 0
    total = run.total or 0
    if run.trigger != Task.Trigger.CRON:
        limit = run.options.get("whole_site") if run.trigger != Task.Trigger.HOOK else None
        return 0 if limit is None else max(0, limit - total) if limit else None
    if not (run.cron_pass and run.cron_pass.cap):
        return None
    spent = run.cron_pass.runs.aggregate(pages=Sum(F("total") - F("postponed")))["pages"]
    hosts = Host.objects.filter(name__in=[host_of(root) for root in scope.roots.values()])
    allowance = hourly_allowance(max([run.interval_seconds, *hosts.values_list("crawl_delay", flat=True)]))
    left = run.cron_pass.cap - spent
    return max(0, min(left, allowance - total) if allowance else left)


def _is_survey_due(scope: Scope) -> bool:
    """After a change of settings, and when the pages have been read again and that was much or took a day."""
    product, state = scope.product, scope.state
    if state.basis != _basis(scope):
        return True
    is_old = not state.surveyed_at or timezone.now() - state.surveyed_at > timedelta(hours=thresholds.LEFT_OUT_HOURS)
    return (is_old or _has_crawled_much(product, state.last_result)) and _is_reread(scope)


def _has_crawled_much(product: Product, last_result: int) -> bool:
    """No more pages are counted than it takes to tell."""
    crawled = product.results.filter(pk__gt=last_result).count()
    return not product.pages.current()[int(crawled / WHOLE_REVIEW_SHARE) :].exists()


def _is_reread(scope: Scope) -> bool:
    """Whether all discovered pages have been read since the last survey. Until then a link may only have moved on."""
    state = scope.state
    behind = Q(checked_at=None) | Q(status=None, verdict="indexable")  # the latter are back from retirement
    if state.surveyed_at:
        behind |= Q(checked_at__lt=state.surveyed_at)
    return not (state.waiting or scope.product.pages.current().filter(behind, discovered=True).exists())


def _basis(scope: Scope) -> list[object]:
    product, source = scope.product, scope.source
    return [sorted(scope.roots.values()), source.include, source.exclude, product.ignore_robots, scope.state.start]


def _merged(stored: list[Unread], new: list[Unread]) -> list[Unread]:
    """Of two counts of one pattern the greater holds, since they may be of the same addresses."""
    rows = sorted([*map(Unread._make, stored), *new], key=lambda row: row.number)
    return list({row[:2]: row for row in rows}.values())[-2 * MOST_PATTERNS :]


def _save(scope: Scope, **values: object) -> None:
    with exclusive():
        scope.state = Discovery.objects.update_or_create(product=scope.product, defaults=values)[0]


def _end_discovery(product: Product) -> None:
    """Discovery is off. Its pages leave, but for those that were chosen as key or have clicks."""
    let_leave(product.pages.current().filter(MAY_LEAVE).values_list("pk", flat=True), why="off")
    with exclusive():
        pages = Page.objects.current().filter(product=product)
        pages.filter(discovered=True).update(discovered=False)
        if not (pages.filter(on_trial=True).exists() or Discovery.of(product).start):
            Discovery.objects.filter(product=product).delete()
