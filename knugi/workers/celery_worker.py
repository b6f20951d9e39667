"""What a Celery worker does when it is woken."""

import time
from collections.abc import Callable

from knugi.workers.loop import WorkLoop

LONGEST_SECONDS = 600.0
_IDLE_SECONDS = 2.0


def serve_the_queue(called_off: Callable[[], bool]) -> bool:
    """Serve the queue until nothing is due soon, or for a bounded while. True when there is more to do."""
    started = last_busy = time.monotonic()

    def over() -> bool:
        nonlocal last_busy
        if worker.is_busy or worker.crawler.seconds_to_next() < _IDLE_SECONDS:
            last_busy = time.monotonic()
        return called_off() or time.monotonic() > min(started + LONGEST_SECONDS, last_busy + _IDLE_SECONDS)

    with WorkLoop(is_celery=True) as worker:
        worker.run_until(over)
    return worker.crawler.seconds_to_next() < _IDLE_SECONDS
