"""Moving spot checks on: from the sample to its follow-up, and from there to the site's files."""

from django.db.models import Exists, F, OuterRef, Q

from knugi.crawl.host_findings import is_challenged
from knugi.crawl.queue import enqueue
from knugi.db.locking import exclusive
from knugi.discovery.new_pages import check_new_pages
from knugi.findings.site_checks import check_site
from knugi.findings.spread import raise_sampled
from knugi.models import Change, Finding, Page, Result, Run, SpotState, Task
from knugi.spot_checks.follow_up import further_pages
from knugi.spot_checks.limits import (
    FILE_REQUESTS_AFTER_FOLLOW_UP,
    MOST_REQUESTS,
    QUIET_REQUESTS,
    SAMPLE_REQUESTS,
    turns_at,
)
from knugi.tasks.ending import drained_runs, finish


def move_on(run: Run) -> None:
    """The review of a spot check that has no page left."""
    turns = turns_at(run.options["wait"])
    is_followed_up = (run.most_requests or 0) > QUIET_REQUESTS
    if _needs_site_check(run):
        check_site(run)
        check_new_pages(run)
    most_requests = MOST_REQUESTS - FILE_REQUESTS_AFTER_FOLLOW_UP
    room = min(turns.most - run.done, most_requests - run.requests)
    further = further_pages(run, room) if room > 0 and not (is_followed_up or run.postponed) else []
    if not further:
        raise_sampled(run)
    with exclusive():
        if not drained_runs().filter(pk=run.pk, most_requests=run.most_requests).exists():
            return
        if _has_news(run):
            Task.objects.filter(pk=run.pk).update(quiet=False)
        if further:
            Run.objects.filter(pk=run.pk).update(most_requests=most_requests)
            enqueue(run, Page.objects.filter(pk__in=further))
            return
        requests, turns_in_all = (MOST_REQUESTS, turns.most) if is_followed_up else (QUIET_REQUESTS, turns.quiet)
        if not is_followed_up:
            _fit_next_sample(run)
        _check_files_next(run, min(requests - run.requests, turns_in_all - run.done, QUIET_REQUESTS))
        finish(run, Task.State.SUCCEEDED)


def reopen_for(run: Run, page_ids: list[int], worker_id: int | None) -> None:
    """For pages outside its sample that are new, or that robots.txt has come to bar. Call this inside `exclusive()`."""
    pages = Page.objects.filter(pk__in=page_ids).exclude(pk__in=run.results.values("page"))
    reopened = {"state": Task.State.RUNNING, "finished_at": None, "worker": worker_id, "most_requests": MOST_REQUESTS}
    Run.objects.filter(pk=run.pk).update(**reopened)
    enqueue(run, pages)


def _fit_next_sample(run: Run) -> None:
    """Pages that cost more than was reckoned, as rendered ones do, would leave the same groups out every hour."""
    state = SpotState.objects.filter(product=run.product_id)
    if run.total != run.options["planned"]:
        state.update(most_pages=max(1, run.done))
    elif run.requests < SAMPLE_REQUESTS:
        state.filter(most_pages__lt=SAMPLE_REQUESTS).update(most_pages=F("most_pages") + 1)


def _has_news(run: Run) -> bool:
    """Whether it has opened or ended a finding."""
    meanwhile = Finding.objects.filter(Q(opened_at__gte=run.created_at) | Q(resolved_at__gte=run.created_at))
    on_pages = meanwhile.filter(page__in=run.results.values("page"))
    return on_pages.exists() or meanwhile.filter(product=run.product_id, page=None).exists()


def _needs_site_check(run: Run) -> bool:
    """The checks of the whole site read every page, and have nothing new to say after a quiet sample."""
    earlier = Result.objects.filter(page=OuterRef("page"), pk__lt=OuterRef("pk"))
    return (
        _has_news(run)
        or Change.objects.filter(result__run=run, field="title").exists()
        or run.results.filter(~Exists(earlier) | Q(page__is_sorted=False)).exists()
        or is_challenged(run.product)
    )


def _check_files_next(run: Run, requests: int) -> None:
    """Not of a site that has just been found down or has asked to be left alone, and not for a reopened run."""
    if run.done and run.most_requests != MOST_REQUESTS and run.options["origin"] not in run.down_origins:
        same = {"product_id": run.product_id, "trigger": run.trigger, "worker_id": run.worker_id}
        Task.objects.create(kind=Task.Kind.FILES, quiet=True, options={"run": run.pk, "requests": requests}, **same)
