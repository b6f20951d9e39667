"""The few rows of a kept map that a spot check tries."""

from contextlib import closing

from knugi.db.locking import exclusive
from knugi.hosts.polite import PoliteFetcher
from knugi.models import Run
from knugi.redirects.checking import RowChecker
from knugi.redirects.pacing import Pace

SAMPLE_ROWS = 3


def check_sample(run: Run, fetcher: PoliteFetcher) -> None:
    """Working rows are drawn at random. One that has stopped is tried too, so that its fix is heard."""
    kept = run.product.redirect_maps.filter(is_kept=True).first()
    if not kept or kept.tasks.live().exists():
        return
    worked = kept.rows.exclude(good_at=None)
    stopped = list(worked.exclude(fault="").order_by("checked_at")[:1])
    working = list(worked.filter(fault="").order_by("?")[: SAMPLE_ROWS - len(stopped)])
    with closing(RowChecker(kept, fetcher, Pace(run.interval_seconds))) as checker:
        for row in [*working[:1], *stopped, *working[1:]]:
            checker.check(row)
            with exclusive():  # at once, since the next request may be over the spot check's budget
                checker.save()
