"""Checking the stylesheets and scripts of a few pages here and now, outside the queue."""

from knugi.db.locking import exclusive
from knugi.extract.link_list import ASSETS
from knugi.hosts.polite import PoliteFetcher
from knugi.links.checking import answer_of, has_pages_on, save_answer
from knugi.links.graph import LinkGraph, Target
from knugi.links.second_reading import links_of, mark_followed_up, save_reading
from knugi.links.target_findings import TargetFindings
from knugi.links.targets import Targets, target_ids
from knugi.messages import Refusal
from knugi.models import Run
from knugi.models.links import LinkTarget
from knugi.net.urls import host_of, origin_of

# Beyond a few assets, a spot check keeps some requests for its other work. The next check takes the next ones.
_FEW_ASSETS = 4
_KEPT_REQUESTS = 6


def check_assets(run: Run, fetcher: PoliteFetcher) -> None:
    """The assets of the run's pages, the longest unchecked first. If the budget runs out, what was checked counts."""
    product = run.product
    graph = LinkGraph(product, only=product.pages.filter(results__run=run))
    targets = Targets(graph)

    def order(target: Target) -> tuple[float, int, str]:
        checked_at = targets.known(target).checked_at
        return checked_at.timestamp() if checked_at else 0, -target.uses, target.url

    assets = [each for each in targets.asked if each.kind in ASSETS and not targets.is_outside(each)]
    listed = set(product.pages.current().filter(url__in=[each.url for each in assets]).values_list("url", flat=True))
    most = max(_FEW_ASSETS, fetcher.budget.left - _KEPT_REQUESTS) if fetcher.budget else None
    unreachable, has_failed = set(), False
    try:
        for target in sorted((each for each in assets if each.url not in listed), key=order)[:most]:
            # One request is kept to read the page of a failing asset again. After a failure, a retry must not take it.
            if fetcher.budget and fetcher.budget.left <= 1 + has_failed:
                break
            try:
                if origin_of(target.url) not in unreachable:
                    has_failed |= _check(run, fetcher, target, was_failing=bool(targets.known(target).failing_since))
            except Refusal:  # its host is down, or has asked for a pause
                unreachable.add(origin_of(target.url))
    finally:
        if assets:
            _judge(run, fetcher, graph)


def _judge(run: Run, fetcher: PoliteFetcher, graph: LinkGraph) -> None:
    while pages := TargetFindings(Targets(graph)).update(run):
        url = next(iter(pages.values()))
        links = links_of(fetcher.get_page(url))
        with exclusive():
            mark_followed_up(run.product, [file for file, page in pages.items() if page == url])
            save_reading(run.product, url, links)


def _check(run: Run, fetcher: PoliteFetcher, target: Target, *, was_failing: bool) -> bool:
    """True when it has begun to fail."""
    robots, own = fetcher.robots_of(target.url), has_pages_on(run.product, host_of(target.url))
    answer = answer_of(target.kind, fetcher.get_target(target.url), robots, own=own)
    if answer and answer.fault and run.retries and not was_failing:
        answer = answer_of(target.kind, fetcher.get_target(target.url), robots, own=own)
    with exclusive():
        row = LinkTarget.objects.filter(pk__in=target_ids(run.product.pk, [target.url]).values())
        save_answer(row, answer, run.created_at)
    return bool(answer and answer.fault) and not was_failing
