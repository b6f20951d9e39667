"""Storing what turns report. A page's result, findings, changes and its leaving the queue are one transaction."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError, ProgrammingError, transaction
from django.db.models import F

from knugi.audit import Difference, Observation, Review, review
from knugi.audit.structured.tree import coverage_types
from knugi.crawl.host_findings import record_outage, review_hosts
from knugi.crawl.queue import postpone
from knugi.crawl.visits import Outage, Report, Retry, Visit
from knugi.db.bulk import batched, update_rows
from knugi.findings.store import Ledger
from knugi.messages import Message
from knugi.models import Change, Facts, Finding, Page, QueuedPage, Result, Run, Schedule, Task

logger = logging.getLogger(__name__)

_PAGE_STATE = (
    *("checked_at", "outcome", "status", "verdict", "good_at", "leaving", "retired"),
    *("facts", "memory", "title", "indexable_when_read", "schema_types"),
)


def record(reports: Sequence[Report]) -> set[int]:
    """Call this inside `Heartbeat.fenced()`. Returns the queue ids that were gone, whose reports it drops."""
    gone: set[int] = set()
    for batch in batched(reports):
        ids = {report.page.id for report in batch}
        gone |= ids - set(QueuedPage.objects.filter(pk__in=ids).values_list("pk", flat=True))
        live = [report for report in batch if report.page.id not in gone]
        if visits := [report for report in live if isinstance(report, Visit)]:
            _record_whatever_happens(visits)
        for report in live:
            if isinstance(report, Retry):
                waiting = QueuedPage.objects.filter(pk=report.page.id)
                waiting.update(failures=F("failures") + 1, not_before=report.not_before)
            elif isinstance(report, Outage):
                record_outage(report)
    return gone


def _record_whatever_happens(visits: list[Visit]) -> None:
    """A page that cannot be checked or stored is recorded as crashed, and costs the others nothing."""
    try:
        with transaction.atomic():
            runs = Run.objects.select_related("product").in_bulk({visit.page.run_id for visit in visits})
            _record_visits(visits)
            review_hosts(visits, runs)
            _count(visits, runs)
    except (OperationalError, InterfaceError, ProgrammingError):
        raise
    except Exception as error:
        page = visits[0].page
        if len(visits) > 1:
            for visit in visits:
                _record_whatever_happens([visit])
        elif visits[0].fetch.cause != "crashed":
            logger.exception("Could not record %s", page.url)
            _record_whatever_happens([Visit.crashed(page, type(error).__name__)])
        else:
            postpone(QueuedPage.objects.filter(pk=page.id), Message("%(url)s could not be recorded.", url=page.url))


def _record_visits(visits: list[Visit]) -> None:
    pages = Page.objects.in_bulk([visit.page.page_id for visit in visits])
    facts = _store_facts(visits, pages)
    ledger = Ledger(Finding.objects.filter(page__in=pages))
    results, changes = [], []
    for visit in visits:
        page = pages[visit.page.page_id]
        judgement = _judge(visit, page, facts.get(page.facts_id))
        result = _result(visit, page, judgement)
        results.append(result)
        if page.leaving:
            judgement.changes.append(Difference("source", "listed", str(result.status or result.outcome)))
        changes += [
            Change(product_id=page.product_id, page=page, result=result, seen_at=result.checked_at, **change._asdict())
            for change in judgement.changes
        ]
        first_crawl = page.checked_at is None
        ledger.reconcile(
            page.product_id, page.pk, judgement.problems, judgement.judged, visit.checked_at, first_crawl=first_crawl
        )
        _bring_up_to_date(page, visit, judgement)
    Result.objects.bulk_create(results)
    Change.objects.bulk_create(changes)
    ledger.save()
    update_rows(list(pages.values()), _PAGE_STATE)
    QueuedPage.objects.filter(pk__in=[visit.page.id for visit in visits]).delete()
    # Nothing will look at a retired page again, so nothing else could close its findings.
    if retired := [page.pk for page in pages.values() if page.retired]:
        lasting = Finding.objects.filter(page__in=retired).lasting()
        lasting.update(state=Finding.State.RESOLVED, resolved_at=visits[-1].checked_at)


def _store_facts(visits: list[Visit], pages: dict[int, Page]) -> dict[UUID | None, Any]:
    """Store the new facts. Returns them by id, with those that the pages are compared against."""
    facts: dict[UUID | None, Any] = {visit.facts_id: visit.facts for visit in visits if visit.facts_id}
    stored = {page.facts_id for page in pages.values() if page.facts_id}
    fresh = [Facts(id=id, data=data) for id, data in facts.items() if id and id not in stored]
    Facts.objects.bulk_create(fresh, ignore_conflicts=True)
    return facts | dict(Facts.objects.filter(pk__in=stored - facts.keys()).values_list("pk", "data"))


def _judge(visit: Visit, page: Page, last_facts: Any) -> Review:
    fetch = visit.fetch
    seen = Observation(
        url=page.url,
        outcome=fetch.outcome,
        checked_at=visit.checked_at,
        status=fetch.status,
        final_url=fetch.final_url,
        final_status=fetch.final_status,
        redirects=fetch.redirects,
        cause=fetch.cause,
        detail=fetch.detail,
        facts=visit.facts,
        googlebot_blocked=visit.googlebot_blocked,
    )
    return review(seen, page.memory, last_facts)


def _result(visit: Visit, page: Page, judgement: Review) -> Result:
    fetch = visit.fetch
    return Result(
        run_id=visit.page.run_id,
        page=page,
        product_id=page.product_id,
        checked_at=visit.checked_at,
        outcome=fetch.outcome,
        status=fetch.status,
        final_status=fetch.final_status,
        redirects=fetch.redirects,
        cause=fetch.cause,
        detail=fetch.detail,
        verdict=judgement.verdict,
        elapsed_ms=round(fetch.elapsed * 1000),
        size=fetch.size,
        content_type=fetch.content_type,
        facts_id=visit.facts_id,
    )


def _bring_up_to_date(page: Page, visit: Visit, judgement: Review) -> None:
    page.checked_at, page.outcome, page.status = visit.checked_at, visit.fetch.outcome, visit.fetch.status
    page.verdict, page.memory = judgement.verdict, judgement.memory
    if visit.fetch.ok:
        page.good_at = visit.checked_at
        page.indexable_when_read = judgement.verdict == "indexable"
    if judgement.baseline and visit.facts and page.facts_id != visit.facts_id:
        page.schema_types = "".join(f"{name}\n" for name in coverage_types(visit.facts))
        page.facts_id, page.title = visit.facts_id, visit.facts["title"]
    if page.leaving:
        page.leaving, page.retired = False, True


def _count(visits: list[Visit], runs: dict[int, Run]) -> None:
    broken = Counter(visit.page.run_id for visit in visits if not visit.fetch.ok)
    for run_id, count in Counter(visit.page.run_id for visit in visits).items():
        run = runs[run_id]
        Task.objects.filter(pk=run_id).update(done=run.done + count)
        if broken[run_id]:
            Run.objects.filter(pk=run_id).update(broken=run.broken + broken[run_id])
        if run.trigger == Task.Trigger.CRON and not run.done:
            schedule = Schedule.objects.filter(product=run.product_id)
            schedule.update(last_triggered_date=schedule.get().today(run.created_at))
