"""Which pages Google is asked about, and how many."""

import re
from collections import defaultdict
from datetime import UTC, date, datetime
from itertools import chain
from typing import NamedTuple

from django.db.models import F

from knugi.models.google import GoogleConnection
from knugi.search_console.google import thresholds
from knugi.search_console.google.properties import covers, pattern_of
from knugi.search_console.google.verdicts import FAULTLESS, google_findings, sample_start

_NEVER = datetime.min.replace(tzinfo=UTC)


class _Candidate(NamedTuple):
    pk: int
    url: str
    group: int | None
    verdict: str
    inspected_at: datetime | None
    sound_at: datetime | None

    @property
    def last_asked(self) -> datetime:
        return self.inspected_at or _NEVER


def inspections_left(connection: GoogleConnection, day: date) -> int:
    """On a day of Google's. The products that share a property get equal parts."""
    sharing = list(GoogleConnection.objects.filter(property_name=connection.property_name).defer("private_key"))
    used = {each.pk: each.quota_used for each in sharing if each.quota_day == day}
    part = max(1, thresholds.DAILY_INSPECTIONS // max(1, len(sharing)))
    return max(0, min(part - used.get(connection.pk, 0), thresholds.DAILY_INSPECTIONS - sum(used.values())))


def pages_to_inspect(connection: GoogleConnection, most: int) -> dict[int, str]:
    """The addresses of key pages and of each group's sample, by their ids. Where they are too many, they take turns."""
    product, own = connection.product, re.compile(pattern_of(connection.sites))
    pages = product.pages.current().order_by(F("clicks").desc(nulls_last=True), "pk")
    rows = pages.values_list("pk", "url", "group", "verdict", "inspection__inspected_at", "inspection__sound_at")
    key_ids = set(product.pages.current().key().values_list("pk", flat=True))
    opened = dict(google_findings(product).values_list("page", "opened_at"))
    key_pages, groups = [], defaultdict(list)
    for page in map(_Candidate._make, rows):
        if not (own.match(page.url) and covers(connection.property_name, page.url)):
            continue
        if page.pk in key_ids:
            key_pages.append(page)
        elif page.verdict in FAULTLESS or page.pk in opened:
            groups[page.group].append(page)
    key_pages.sort(key=lambda page: page.last_asked)
    samples = [_sample(group, opened) for group in groups.values()]
    samples.sort(key=lambda sample: max(page.last_asked for page in sample))
    half = (most + 1) // 2
    return {page.pk: page.url for page in [*key_pages[:half], *chain(*samples), *key_pages[half:]][:most]}


def _sample(pages: list[_Candidate], opened: dict[int, datetime]) -> list[_Candidate]:
    """Only a page that Google once had can show a break, so those stay in the sample and the others take turns.

    A page with a finding is asked about until that ends, but after a while another takes its place in the sample.
    """
    troubled = [page for page in pages if page.pk in opened]
    room = thresholds.SAMPLE_SIZE - sum(opened[page.pk] >= sample_start() for page in troubled)
    others = (page for page in pages if page.pk not in opened)
    in_turn = sorted(others, key=lambda page: (not page.sound_at, _NEVER if page.sound_at else page.last_asked))
    return troubled + in_turn[: max(0, room)]
