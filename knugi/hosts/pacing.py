"""How a check shares a host with the crawl, and how a scheduled one keeps within its pass."""

import math
import time
from collections.abc import Callable

from django.db.models import Exists, OuterRef

from knugi.models import Host, QueuedPage
from knugi.models.links import QueuedCheck
from knugi.net.urls import host_of

# While pages or links wait for a host, a check lets this many intervals go by before each of its own requests.
_INTERVALS_BY_HAND, _INTERVALS_SCHEDULED = 2, 9
_POLL_SECONDS = 0.25
_HAS_QUEUE = Exists(QueuedPage.objects.filter(host=OuterRef("pk"))) | Exists(
    QueuedCheck.objects.filter(host=OuterRef("pk"))
)


class OutOfTime(Exception):
    """A scheduled check has used up its time."""


class Pace:
    """A scheduled check has only so many `seconds`. A task gives its own `sleep`, so that cancelling ends a wait."""

    def __init__(self, interval: int, seconds: float = math.inf, sleep: Callable[[float], None] = time.sleep) -> None:
        self._interval = interval
        self._intervals = _INTERVALS_BY_HAND if seconds == math.inf else _INTERVALS_SCHEDULED
        self._sleep = sleep
        self._end = time.monotonic() + seconds
        self._deadline = math.inf

    def row_done(self) -> None:
        """The deadline holds from the first row on, so that even the longest interval lets a check get ahead."""
        self._deadline = self._end
        self.sleep(0)

    def sleep(self, seconds: float) -> None:
        if time.monotonic() + seconds > self._deadline:
            raise OutOfTime
        self._sleep(seconds)

    def let_crawl_go_first(self, url: str) -> None:
        """Single fetches are served before the queue, so an unbroken series of them would stop the crawl."""
        crawled = Host.objects.filter(_HAS_QUEUE, name=host_of(url)).values_list("crawl_delay", flat=True)
        start = time.monotonic()
        while (delay := next(iter(crawled[:1]), None)) is not None:
            if time.monotonic() - start >= self._intervals * max(self._interval, delay, _POLL_SECONDS):
                return
            self.sleep(_POLL_SECONDS)
