"""The review of a run's site: what no single page shows. It is a task, so that a fault in it stops no other site."""

from django.db.models import Q

from knugi.crawl.deletions import runs_awaiting_syncs, settle_gone_pages
from knugi.crawl.host_findings import review_short_outages
from knugi.db.locking import exclusive, fenced_by
from knugi.discovery.reviewing import add_the_rest, review_discovery
from knugi.findings.site_checks import check_site
from knugi.links.index import index_links
from knugi.links.reviewing import review_links, review_links_so_far
from knugi.messages import Message
from knugi.models import Run, Task
from knugi.models.tasks import TaskQuerySet
from knugi.rendering.visiting import start_browser_check
from knugi.search_console.pages import match_new_pages
from knugi.site_changes.recording import record_site_changes
from knugi.spot_checks.stages import move_on
from knugi.tampering.titles import check_titles_in_common
from knugi.tasks.ending import drained_runs, finish
from knugi.tasks.faults import contained
from knugi.tasks.heartbeat import MAX_CRASHES, Heartbeat
from knugi.tasks.work import Work


def queue_reviews(heartbeat: Heartbeat) -> None:
    """For the runs that have nothing else left, unless another worker holds them. Unheld reviews are taken on."""
    holders = Q(worker=heartbeat.id) | Q(worker=None)
    if (runs := drained_runs().filter(holders)).exists():
        _queue(runs.exclude(pk__in=runs_awaiting_syncs()), heartbeat)


def queue_interim_reviews(heartbeat: Heartbeat) -> None:
    """So that a break on many pages is told long before a crawl of many hours ends."""
    runs = Run.objects.live().without_spot_checks().filter(worker=heartbeat.id, done__gt=0)
    failed = Task.objects.filter(kind=Task.Kind.REVIEW, state=Task.State.FAILED)
    _queue(runs.exclude(pk__in=list(failed.values_list("options__run", flat=True))), heartbeat)


def _queue(runs: TaskQuerySet[Run], heartbeat: Heartbeat) -> None:
    reviews = Task.objects.live().filter(kind=Task.Kind.REVIEW)

    def unreviewed() -> list[Run]:
        held = reviews.exclude(worker=None).values_list("options__run", flat=True)
        return list(runs.exclude(pk__in=list(held)).order_by("id"))

    if unreviewed():
        with heartbeat.fenced():
            for run in unreviewed():
                if not reviews.reviews_of(run.pk).update(worker=heartbeat.id):
                    Task.objects.create(
                        kind=Task.Kind.REVIEW,
                        product_id=run.product_id,
                        trigger=run.trigger,
                        priority=run.priority,
                        options={"run": run.pk},
                        worker_id=heartbeat.id,
                        retries=MAX_CRASHES - 1,
                        quiet=True,
                    )


def perform(work: Work) -> None:
    """Unless the run ends here, it has more pages or link checks to do, and gets another review after those."""
    if not (run := Run.objects.live().select_related("product__discovery").filter(pk=work.task.options["run"]).first()):
        return
    # A run that has recorded further pages since this moment needs another review.
    drained = drained_runs().filter(pk=run.pk, done=run.done)
    with fenced_by(work.check_held):
        with contained(run.product, Message("Giving new pages their clicks")):
            match_new_pages(run.product)
        review_short_outages(run.product)
        index_links(run.product.pk, work.progress)
        is_last = drained.exists()
        with contained(run.product, Message("Discovering pages")):
            if not review_discovery(run, work, is_last=is_last) and is_last:
                return
        if not settle_gone_pages(run) and is_last:
            return
        with contained(run.product, Message("Recording site changes")):
            record_site_changes(run)
        check_titles_in_common(run)
        if run.trigger == Task.Trigger.SPOT:
            move_on(run)
            return
        check_site(run)
        if not is_last:
            review_links_so_far(run, work.progress)
        elif review_links(run, work.progress):
            with contained(run.product, Message("Discovering pages")):
                add_the_rest(run, work)
            with exclusive():
                if drained.exists():
                    finish(run, Task.State.SUCCEEDED)
                    if run.trigger == Task.Trigger.HOOK:
                        start_browser_check(run, work.task.worker_id)
