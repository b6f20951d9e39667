"""A run's work on links: choosing its checks and, once they are done, judging what is known."""

from collections.abc import Callable

from knugi.links.choosing import queue_checks
from knugi.links.graph import LinkGraph
from knugi.links.losses import raise_losses
from knugi.links.page_findings import update_page_findings
from knugi.links.positions import Positions
from knugi.links.second_reading import queue_readings
from knugi.links.storing import forget_blocks
from knugi.links.summary import save_summary
from knugi.links.target_findings import TargetFindings
from knugi.links.targets import Targets
from knugi.models import Run
from knugi.models.links import RunChecks


def review_links(run: Run, keep_alive: Callable[[], None]) -> bool:
    """When the run has no page left. False when it has checks to do first: call it again after those.

    It works from what is stored, so whatever a crash or a cancel leaves undone, the next run does.
    """
    if not run.done:
        return True
    run_checks = RunChecks.objects.filter(run=run).first() or RunChecks(run=run)
    if run.queued_checks.exists():
        return False
    targets = Targets(LinkGraph(run.product, keep_alive))
    if run_checks.chosen_after < run.done and queue_checks(run, targets, last=True):
        return False
    if queue_readings(run, TargetFindings(targets).update(run)):
        return False
    positions = Positions(targets)
    update_page_findings(run, targets, positions)
    if queue_readings(run, {url: url for url in raise_losses(run, targets, positions)}):
        return False
    positions.save()
    save_summary(targets, positions)
    targets.forget_unused()
    forget_blocks(run.product.pk, targets.graph.unused_blocks, targets.graph.last_row)
    return True


def review_links_so_far(run: Run, keep_alive: Callable[[], None]) -> None:
    """During a long run, so that a broken stylesheet or menu is told long before it ends."""
    if not run.queued_checks.exists():
        targets = Targets(LinkGraph(run.product, keep_alive))
        if not queue_readings(run, TargetFindings(targets).update(run)):
            queue_checks(run, targets, last=False)
