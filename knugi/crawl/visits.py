"""What passes between the thread that holds the database and the threads that fetch."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from django.utils import timezone

from knugi.audit import Observation
from knugi.net.fetch import Fetch


class Waiting(NamedTuple):
    """A row of the queue, with its page's URL."""

    id: int
    run_id: int
    page_id: int
    url: str
    failures: int
    crashes: int
    not_before: float


@dataclass
class Visit:
    """A page's final outcome, to be recorded."""

    page: Waiting
    seen: Observation

    @classmethod
    def crashed(cls, page: Waiting, detail: str) -> Self:
        return cls(page, Observation(page.url, "error", cause="crashed", detail=detail, checked_at=timezone.now()))


@dataclass
class Retry:
    page: Waiting
    not_before: float


@dataclass
class Outage:
    """The page's origin is down. `fetch` is the request for its robots.txt."""

    page: Waiting
    fetch: Fetch


@dataclass
class OutOfRequests:
    """The page's run has spent its budget."""

    page: Waiting


Report = Visit | Retry | Outage | OutOfRequests
