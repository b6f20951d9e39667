"""The incidents of a span of time: each is the errors that one break opened, as they stood at the span's end."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from knugi.audit import thresholds
from knugi.models import Finding, Product
from knugi.totals.today import site_findings

FIXED, OPEN, ACCEPTED, CLOSED = Finding.State.RESOLVED, Finding.State.OPEN, Finding.State.ACCEPTED, Finding.State.CLOSED
_LONGEST_GAP = timedelta(days=thresholds.INCIDENT_DAYS)


@dataclass
class Break:
    """`example` is the id of its first finding, and `states` counts its findings by what became of them."""

    cause: tuple[str, str, bool]
    example: int
    found: datetime
    last_found: datetime
    last_ended: datetime | None = None
    states: Counter[str] = field(default_factory=Counter)
    subjects: set[int | str] = field(default_factory=set)

    @property
    def from_first_crawl(self) -> bool:
        return self.cause[2]

    @property
    def ended(self) -> datetime | None:
        return None if self.states[OPEN] else self.last_ended

    @property
    def is_fixed(self) -> bool:
        return set(+self.states) == {FIXED}

    def includes(self, cause: tuple[str, str, bool], opened_at: datetime, last_good_at: datetime | None) -> bool:
        """A page that was seen sound after this break was found has broken at another time."""
        if cause != self.cause or (self.ended and self.ended < opened_at):
            return False
        is_later_break = last_good_at and last_good_at > self.last_found
        return self.from_first_crawl or not (is_later_break or opened_at - self.last_found > _LONGEST_GAP)


def breaks_between(product: Product, start: datetime, end: datetime) -> list[Break]:
    """Those that were found or that ended in that time."""
    return [each for each in _breaks(product, start, end) if (each.ended or each.found) >= start]


def _breaks(product: Product, start: datetime, end: datetime) -> Iterator[Break]:
    errors = site_findings(product).filter(opened_at__lt=end)
    rows = errors.filter(code__in=errors.open_since(start).values("code")).with_open_until()
    rows = rows.order_by("code", "key", "from_first_crawl", "opened_at", "pk")
    columns = ("pk", "page", "subject", "opened_at", "last_good_at", "open_until", "accepted_since", "state")
    current = None
    for code, key, first, *row in rows.values_list("code", "key", "from_first_crawl", *columns).iterator():
        pk, page, subject, opened_at, last_good_at, open_until, accepted_since, state = row
        if accepted_since == opened_at:  # it was intended from the start
            continue
        if not (current and current.includes((code, key, first), opened_at, last_good_at)):
            if current:
                yield current
            current = Break((code, key, first), pk, opened_at, opened_at)
        current.last_found = opened_at
        current.subjects.add(page or subject)
        if open_until and open_until < end:
            current.states[ACCEPTED if accepted_since else state] += 1
            current.last_ended = max(open_until, current.last_ended or open_until)
        else:
            current.states[OPEN] += 1
    if current:
        yield current
