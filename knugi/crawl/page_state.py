"""Judging observations against what is known of their pages, and bringing a page up to date with one.

Judging can be slow, so it only reads and stays outside the write lock. Only the worker that leases a page's host
records results for it, so the past that it was judged against still holds when the result is written.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

from knugi.audit import Observation, Review, review
from knugi.audit.structured.tree import coverage_types
from knugi.crawl.visits import Visit, Waiting
from knugi.extract import PageFacts
from knugi.models import Facts, Page

logger = logging.getLogger(__name__)

STATE_FIELDS = (
    *("checked_at", "outcome", "status", "verdict", "good_at"),
    *("facts", "memory", "title", "indexable_when_read", "schema_types"),
)


@dataclass
class Judgement:
    """A visit with what follows from it. `page` is up to date, and not yet saved."""

    queued: Waiting
    seen: Observation
    review: Review
    page: Page
    facts_id: UUID | None
    is_first: bool
    # The facts that the page was compared against are stored already.
    has_new_facts: bool


def judge(visits: Sequence[Visit]) -> Iterator[Judgement | None]:
    """One for each visit, in their order, and None for a page that has been deleted."""
    pages = Page.objects.in_bulk([visit.page.page_id for visit in visits])
    ids = [Facts.id_of(visit.seen.facts) if visit.seen.facts else None for visit in visits]
    facts = {id: visit.seen.facts for id, visit in zip(ids, visits, strict=True)}
    unread = {page.facts_id for page in pages.values() if page.facts_id and page.facts_id not in facts}
    facts |= Facts.objects.filter(pk__in=unread).values_list("pk", "data")
    for visit, facts_id in zip(visits, ids, strict=True):
        if not (page := pages.get(visit.page.page_id)):
            yield None
            continue
        last_facts = facts.get(page.facts_id) if page.facts_id else None
        try:
            yield _judge(visit, facts_id, page, last_facts)
        except Exception as error:  # whatever one page does, the run goes on
            logger.exception("Could not check %s", page.url)
            yield _judge(Visit.crashed(visit.page, type(error).__name__), None, page, last_facts)


def _judge(visit: Visit, facts_id: UUID | None, page: Page, last_facts: PageFacts | None) -> Judgement:
    seen = visit.seen
    found = review(seen, page.memory, last_facts)
    has_new_facts = facts_id not in (None, page.facts_id)
    judgement = Judgement(visit.page, seen, found, page, facts_id, page.checked_at is None, has_new_facts)
    if found.baseline and seen.facts and has_new_facts:
        page.schema_types = "".join(f"{name}\n" for name in coverage_types(seen.facts))
        page.facts_id, page.title = facts_id, seen.facts["title"]
    page.checked_at, page.outcome, page.status = seen.checked_at, seen.outcome, seen.status
    page.verdict, page.memory = found.verdict, found.memory
    if seen.ok:
        page.good_at = seen.checked_at
        page.indexable_when_read = found.verdict == "indexable"
    return judgement
