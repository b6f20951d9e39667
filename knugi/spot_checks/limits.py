"""What one spot check may cost. Every request counts: robots.txt, redirects, retries and second looks too."""

from typing import NamedTuple

from knugi.timing.shares import HOUR, hourly_allowance

QUIET_REQUESTS = 40
MOST_REQUESTS = 120
# The sample is planned to cost this much. The rest is for the site's files, and for the retries that may be needed.
SAMPLE_REQUESTS = 28
# The pages of a quiet check always leave this much to the files, and those of a follow-up leave the second figure.
FILE_REQUESTS = 4
FILE_REQUESTS_AFTER_FOLLOW_UP = QUIET_REQUESTS - SAMPLE_REQUESTS


class Turns(NamedTuple):
    """How many pages and files fit in the hour, each of which waits for the crawl interval."""

    sample: int
    quiet: int
    most: int


def turns_at(wait: float) -> Turns:
    """A quiet check takes at most half of the hour, and one that follows up three quarters."""
    hour = hourly_allowance(wait) or 2 * MOST_REQUESTS
    quiet = min(QUIET_REQUESTS, max(1, hour // 2))
    return Turns(max(1, quiet * SAMPLE_REQUESTS // QUIET_REQUESTS), quiet, min(MOST_REQUESTS, max(1, hour * 3 // 4)))


def fits_beside_a_run_day(interval: int) -> bool:
    """A host that lets only one page an hour through gives it to the crawl on a run day."""
    return interval <= HOUR / 2


def sample_size(wait: float, most_pages: int | None) -> int:
    """The most pages in a sample. `most_pages` is that of `SpotState`, and one request goes to robots.txt."""
    return min(turns_at(wait).sample, most_pages or SAMPLE_REQUESTS, SAMPLE_REQUESTS - 1)
