"""Judging observations against what is known of their pages, and bringing a page up to date with one.

Judging can be slow, so it only reads and stays outside the write lock. Only the worker that leases a page's host
records results for it, so the past that it was judged against still holds when the result is written.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from knugi.audit import Observation, Problem, Review, review
from knugi.audit.own_text import own_text
from knugi.crawl.host_findings import is_challenged
from knugi.crawl.page_history import PageHistory
from knugi.crawl.visits import Visit, Waiting
from knugi.findings.confirm import SecondLook
from knugi.findings.severity import counts_as_key
from knugi.links.storing import NewLinks, new_links
from knugi.models import Facts, Page, PageText, Run
from knugi.models.pages import Outcome
from knugi.page_texts.versions import NewText, TextHistory
from knugi.rendering.recording import leave_to_failing_file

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
    # The facts that the page was compared against are stored already.
    has_new_facts: bool
    # When the page was last seen sound, or else at all. None when this is the first look at it or at its content.
    last_good_at: datetime | None
    # Each only when it differs from the stored one.
    text: PageText | None
    links: NewLinks | None
    full_text: NewText | None


def judge(visits: Sequence[Visit]) -> Iterator[Judgement | None]:
    """One for each visit, in their order, and None for a page that has been deleted."""
    ids = [Facts.id_of(visit.seen.facts) if visit.seen.facts else None for visit in visits]
    at_hand = {id: visit.seen.facts for id, visit in zip(ids, visits, strict=True)}
    history = PageHistory({visit.page.page_id: visit.seen.text for visit in visits}, at_hand)
    texts = TextHistory(history.pages.values())
    for visit, facts_id in zip(visits, ids, strict=True):
        if not (page := history.pages.get(visit.page.page_id)):
            yield None
            continue
        try:
            yield _judge(visit, facts_id, page, history, texts)
        except Exception as error:  # whatever one page does, the run goes on
            logger.exception("Could not check %s", page.url)
            yield _judge(Visit.crashed(visit.page, type(error).__name__), None, page, history, texts)


def needs_second_look(judgement: Judgement, run: Run) -> bool:
    """A page that has had a retry, or that gave no answer at all, has had its second look."""
    seen, review, page = judgement.seen, judgement.review, judgement.page
    if judgement.queued.failures or seen.status is None or not judgement.last_good_at:
        return False
    new = [problem for problem in review.problems if problem[:2] in review.regressions]
    if seen.challenge and not is_challenged(run.product):
        new = [Problem("host_challenged", "", {})]
    if not new:
        return False
    on_key_page = page.is_key or any(counts_as_key(page, problem) for problem in new)
    return SecondLook(run.product, run.retries, since=run.created_at).is_due(new, on_key_page=on_key_page)


def _judge(visit: Visit, facts_id: UUID | None, page: Page, history: PageHistory, texts: TextHistory) -> Judgement:
    seen = visit.seen
    past = history.past(page)
    found = review(seen, past, history.site(page))
    if seen.rendering:
        leave_to_failing_file(page, seen, found)
    full_text = texts.compare(page, seen, past, found)
    if full_text and full_text.edit:
        found.changes.append(full_text.edit)
    was_unseen = (page.outcome == Outcome.CHALLENGED and not page.memory) or (found.baseline and not page.facts_id)
    judgement = Judgement(
        visit.page,
        seen,
        found,
        page,
        facts_id,
        has_new_facts=facts_id not in (None, page.facts_id),
        last_good_at=None if was_unseen else page.good_at or page.checked_at,
        text=_text(seen, page, history) if found.baseline else None,
        links=_links(seen, found, page, history) if found.baseline else None,
        full_text=full_text,
    )
    if found.baseline and seen.facts and judgement.has_new_facts:
        page.schema_types = "".join(f"{name}\n" for name in found.coverage_types)
        page.facts_id, page.title = facts_id, seen.facts["title"]
    page.checked_at, page.outcome, page.status = seen.checked_at, seen.outcome, seen.status
    page.verdict, page.memory = found.verdict, found.memory.dump()
    if seen.facts and not found.is_wrong_page:
        page.good_at = seen.checked_at
        page.indexable_when_read = found.verdict == "indexable"
    return judgement


def _links(seen: Observation, found: Review, page: Page, history: PageHistory) -> NewLinks | None:
    if not (seen.links and seen.facts):
        return None
    comparable = bool(page.facts_id) and not found.is_new_view
    return new_links(page, seen.links, history.links.get(page.pk), seen.checked_at, comparable=comparable)


def _text(seen: Observation, page: Page, history: PageHistory) -> PageText | None:
    if not seen.text:
        return None
    own, stored = own_text(seen.text, seen.wording, history.site(page).repeated), history.texts.get(page.pk)
    if stored and (stored.outline(), stored.amount, stored.fingerprint, stored.excerpt) == (seen.text, *own):
        return None
    text = PageText(page_id=page.pk, **seen.text._asdict(), **own._asdict())
    if stored:
        text.rewritten_at = stored.rewritten_at if stored.fingerprint in seen.text.amounts() else seen.checked_at
    return text
