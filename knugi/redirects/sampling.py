"""The few rows of a kept map that a spot check tries."""

from contextlib import closing

from knugi.db.locking import exclusive
from knugi.hosts.polite import PoliteFetcher
from knugi.iterables import interleave
from knugi.models import Run
from knugi.redirects.checking import RowChecker
from knugi.redirects.pacing import Pace

SAMPLE_ROWS = 3


def check_sample(run: Run, fetcher: PoliteFetcher) -> None:
    """Working rows are drawn at random. They take turns with rows that have stopped, so that a fix is heard."""
    kept = run.product.redirect_maps.filter(is_kept=True).first()
    if not kept or kept.tasks.live().exists():
        return
    worked = kept.rows.exclude(good_at=None)
    stopped = worked.exclude(fault="").order_by("checked_at")[:SAMPLE_ROWS]
    working = worked.filter(fault="").order_by("?")[:SAMPLE_ROWS]
    with closing(RowChecker(kept, fetcher, Pace(run.interval_seconds, sleep=fetcher.sleep))) as checker:
        for row in interleave(working, stopped):
            checker.check(row)
            with exclusive():  # at once, since the next request may be over the spot check's budget
                checker.save()
