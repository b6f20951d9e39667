"""The last part of a spot check: robots.txt, sitemaps, other visitors, assets and redirects."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from django.db.models import F, Q
from django.utils import timezone

from knugi.discovery.new_pages import add_from_front_page, pages_to_read
from knugi.hosts.polite import PoliteFetcher
from knugi.links.assets import check_assets
from knugi.messages import Message, Refusal
from knugi.models import Run, SpotState, Task
from knugi.models.pages import GOOD_ANSWER
from knugi.net.budget import Budget, OverBudget
from knugi.net.urls import bare_host_of, origin_of
from knugi.redirects.scheduling import check_sample
from knugi.rendering.visiting import start_browser_check
from knugi.spot_checks.limits import turns_at
from knugi.spot_checks.new_sitemaps import check_new_sitemaps
from knugi.spot_checks.other_addresses import check_other_addresses
from knugi.spot_checks.robots_history import keep_robots
from knugi.spot_checks.sampling import open_breaks
from knugi.spot_checks.sitemap import check_sitemap
from knugi.spot_checks.stages import reopen_for
from knugi.tampering.visitors import check_visitors
from knugi.tasks.faults import contained
from knugi.tasks.work import Work

# Each takes the run and the fetcher. It raises a `Refusal` when it cannot look, or `OverBudget`.
_CHECKS = (
    keep_robots,
    check_sitemap,
    check_new_sitemaps,
    add_from_front_page,
    check_visitors,
    check_other_addresses,
    check_assets,
    check_sample,
)
# With fewer requests than this, some check may get none.
_ROOM_FOR_ALL = 10


def check_files(work: Work) -> None:
    task = work.task
    if not (run := Run.objects.select_related("product__discovery").filter(pk=task.options["run"]).first()):
        return
    budget = Budget(task.options["requests"], spent=task.done)
    with PoliteFetcher(
        work.heartbeat,
        run.product,
        work.sleep,
        after=run,
        budget=budget,
        waits_for=partial(_is_expected_to_answer, run),
    ) as fetcher:
        for check in _in_order(budget):
            with contained(run.product, Message("A spot check of the site’s files")), suppress(Refusal, OverBudget):
                check(run, fetcher)
            work.progress(budget.spent)
    with work.transaction():
        Run.objects.filter(pk=run.pk).update(requests=F("requests") + task.done)
        run.refresh_from_db(fields=["requests"])
        new = pages_to_read(run, turns_at(run.options["wait"]).most - run.requests)
        if further := [*run.options.get("newly_barred", ()), *new]:
            reopen_for(run, further, task.worker_id)
        start_browser_check(run, task.worker_id)
        _conclude(run, task)


def _in_order(budget: Budget) -> list[Callable[[Run, PoliteFetcher], None]]:
    """Where a slow pace leaves few requests, the other visitors come last in every second hour."""
    gives_way = budget.most < _ROOM_FOR_ALL and timezone.now().hour % 2
    return sorted(_CHECKS, key=lambda check: bool(gives_way) and check is check_visitors)


def _is_expected_to_answer(run: Run, url: str) -> bool:
    """The site's other addresses, with or without https and www, may never have existed."""
    own: str = run.options["origin"]
    return origin_of(url) == own or bare_host_of(url) != bare_host_of(own)


def _conclude(run: Run, task: Task) -> None:
    state = SpotState.objects.filter(product=run.product_id)
    state.update(requests=run.requests)
    has_read_a_page = run.results.filter(GOOD_ANSWER).exists()
    if (
        has_read_a_page
        and not run.options.get("newly_barred")
        and not open_breaks().filter(product=run.product_id).exists()
    ):
        state.update(seen_well_at=timezone.now())
    meanwhile = Q(opened_at__gte=task.created_at) | Q(resolved_at__gte=task.created_at)
    if run.product.findings.filter(meanwhile, page=None).exists():
        Task.objects.filter(pk=run.pk).update(quiet=False)
