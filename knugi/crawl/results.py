"""Storing what turns report. A page's result, findings, changes and its leaving the queue are one transaction."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.db import InterfaceError, OperationalError, ProgrammingError, transaction
from django.db.models import F
from django.utils import timezone

from knugi.crawl.deletions import perhaps_deleted
from knugi.crawl.holding import hold_back
from knugi.crawl.host_findings import record_outage, review_hosts
from knugi.crawl.page_state import STATE_FIELDS, Judgement, judge
from knugi.crawl.queue import drop_rest, postpone, skip_recorded
from knugi.crawl.visits import Outage, OutOfRequests, Report, Retry, Visit
from knugi.db.bulk import delete_rows, insert_rows, insert_without_ids, new_row, update_rows
from knugi.findings.store import FindingBatch, Subject
from knugi.links.index import SEGMENT_PAGES, add_segment
from knugi.links.storing import save_links
from knugi.messages import Message
from knugi.models import Change, Facts, Finding, PageText, QueuedPage, Result, Run, Schedule, Task
from knugi.page_texts.html_copies import keep_html
from knugi.page_texts.versions import save_texts
from knugi.rendering.recording import record_renderings
from knugi.sources.retirement import last_crawls, retire_with

logger = logging.getLogger(__name__)

# One fetch serves both a run day and a spot check.
_SHARES_WITH = {Task.Trigger.CRON.value: Task.Trigger.SPOT.value, Task.Trigger.SPOT.value: Task.Trigger.CRON.value}


class _Queued(NamedTuple):
    """A row of the queue, with how its run and its page stand now."""

    id: int
    run_id: int
    page_id: int
    trigger: str
    run_done: int
    is_retired: bool
    unlisted_at: datetime | None


def record(reports: Sequence[Report], judgements: Sequence[Judgement]) -> set[int]:
    """Call this inside `Heartbeat.fenced()`. Returns the queue ids that were gone, whose reports it drops."""
    if not reports:
        return set()
    rows = QueuedPage.objects.filter(page__in={report.page.page_id for report in reports})
    columns = ("pk", "run", "page", "run__trigger", "run__done", "page__retired", "page__unlisted_at")
    queue = {row[0]: _Queued(*row) for row in rows.values_list(*columns)}
    gone = {report.page.id for report in reports} - queue.keys()
    if live := [each for each in judgements if each.queued.id not in gone]:
        _record_whatever_happens(live, queue)
    for report in reports:
        if isinstance(report, Retry):
            waiting = QueuedPage.objects.filter(pk=report.page.id)
            waiting.update(failures=F("failures") + 1, not_before=report.not_before)
            # A run with a budget finishes one page before the next, or it could spend it all on first tries.
            behind = QueuedPage.objects.filter(run=report.page.run_id, run__most_requests__isnull=False)
            behind.filter(not_before__lt=report.not_before).update(not_before=report.not_before)
        elif isinstance(report, Outage) and report.page.id not in gone:
            record_outage(report)
        elif isinstance(report, OutOfRequests):
            drop_rest(report.page.run_id)
    return gone


def _record_whatever_happens(judgements: list[Judgement], queue: dict[int, _Queued]) -> None:
    """A page that cannot be stored is recorded as crashed, and costs the others nothing."""
    try:
        with transaction.atomic():
            _record(judgements, queue)
    except (OperationalError, InterfaceError, ProgrammingError):
        raise
    except Exception as error:
        queued = judgements[0].queued
        if len(judgements) > 1:
            for each in judgements:
                _record_whatever_happens([each], queue)
        elif judgements[0].seen.cause != "crashed":
            logger.exception("Could not record %s", queued.url)
            _record_whatever_happens([*filter(None, judge([Visit.crashed(queued, type(error).__name__)]))], queue)
        else:
            reason = Message("%(url)s could not be recorded.", url=queued.url)
            postpone(QueuedPage.objects.filter(pk=queued.id), reason)


def _record(judgements: list[Judgement], queue: dict[int, _Queued]) -> None:
    """`queue` has the rows of all runs that wait for these pages, by id."""
    pages = [each.page for each in judgements]
    unlisted = {each.page.pk: (each.seen, each.review) for each in judgements if queue[each.queued.id].unlisted_at}
    leaving = last_crawls(unlisted) if unlisted else set()
    results = [_result(each) for each in judgements]
    changes = [
        Change(product_id=result.product_id, page=each.page, result=result, seen_at=result.checked_at, **one._asdict())
        for each, result in zip(judgements, results, strict=True)
        for one in each.review.changes
    ]
    fresh = {each.facts_id: each.seen.facts for each in judgements if each.facts_id and each.has_new_facts}
    insert_without_ids([Facts(id=id, data=data) for id, data in fresh.items()], ignore_conflicts=True)
    if changes or leaving:
        insert_rows(Result, results)
        Change.objects.bulk_create(changes)
    else:
        insert_without_ids(results)
    update_rows(pages, STATE_FIELDS)
    if leaving:
        retire_with([result for result in results if result.page_id in leaving])
    # A retired page gets none. It may have been waiting in this run's queue when another run retired it.
    _record_findings([each for each in judgements if not (queue[each.queued.id].is_retired or each.page.pk in leaving)])
    if texts := {each.page.pk: each.text for each in judgements if each.text}:
        delete_rows(PageText, "page_id", texts)
        insert_without_ids(list(texts.values()))
    save_texts([each.full_text for each in judgements if each.full_text])
    keep_html([(each.page, each.seen, each.review) for each in judgements if each.seen.html])
    save_links([each.links for each in judgements if each.links])
    _index_links(judgements, queue)
    shared = _share(judgements, queue)
    served = {each.queued.id for each in (*judgements, *shared)}
    delete_rows(QueuedPage, "id", served)
    awaited = {row.page_id for row in queue.values() if row.id not in served}
    crawled = [each.page for each in judgements if queue[each.queued.id].trigger != Task.Trigger.SPOT]
    if skipped := [page for page in crawled if page.pk in awaited]:
        skip_recorded(skipped)
    review_hosts((each.page, each.seen) for each in judgements)
    record_renderings([(each.queued.run_id, each.page, each.seen) for each in judgements])
    _count([*judgements, *shared], queue)


def _index_links(judgements: list[Judgement], queue: dict[int, _Queued]) -> None:
    """Whenever a run has recorded enough pages for a segment, so that its review need not index them all."""
    of_runs = Counter((each.page.product_id, queue[each.queued.id].run_done) for each in judgements)
    for (product_id, done), more in of_runs.items():
        if done % SEGMENT_PAGES + more >= SEGMENT_PAGES:
            add_segment(product_id)


def _share(judgements: list[Judgement], queue: dict[int, _Queued]) -> list[Judgement]:
    """Give the run day or the spot check that still waits for a page its result too."""
    wanted = {(each.page.pk, _SHARES_WITH.get(queue[each.queued.id].trigger)): each for each in judgements}
    shared = [
        replace(each, queued=each.queued._replace(id=row.id, run_id=row.run_id))
        for row in queue.values()
        if (each := wanted.get((row.page_id, row.trigger)))
    ]
    if shared:
        insert_without_ids([_result(each) for each in shared])
        unstarted = Task.objects.filter(pk__in={each.queued.run_id for each in shared}, state=Task.State.QUEUED)
        unstarted.update(state=Task.State.RUNNING, started_at=timezone.now())
    return shared


def _record_findings(judgements: list[Judgement]) -> None:
    gone = [each.page.pk for each in judgements if each.page.is_gone]
    held = hold_back(judgements)
    undecided = perhaps_deleted(gone) if gone else set()
    findings = FindingBatch(Finding.objects.filter(page__in=[each.page.pk for each in judgements]))
    for each in judgements:
        page, review = each.page, each.review
        problems = [one for one in review.problems if one[:2] not in held.get(page.pk, ())]
        findings.reconcile(
            Subject.page(page),
            [one for one in problems if not (page.pk in undecided and one.code == "http_error")],
            review.judged,
            each.seen.checked_at,
            superseded=review.superseded,
            outgrown=review.outgrown,
            first=not each.last_good_at,
            last_good_at=each.last_good_at,
            always_so=review.always_so,
        )
    findings.save()


def _result(judgement: Judgement) -> Result:
    seen = judgement.seen
    return new_row(
        Result,
        run_id=judgement.queued.run_id,
        page_id=judgement.page.pk,
        product_id=judgement.page.product_id,
        checked_at=seen.checked_at,
        outcome=seen.outcome,
        status=seen.status,
        final_status=seen.final_status,
        redirects=seen.redirects,
        cause=seen.cause,
        detail=seen.detail,
        verdict=judgement.review.verdict,
        elapsed_ms=round(seen.elapsed * 1000),
        size=seen.size,
        content_type=seen.content_type,
        facts_id=judgement.facts_id,
    )


def _count(judgements: list[Judgement], queue: dict[int, _Queued]) -> None:
    broken = Counter(each.queued.run_id for each in judgements if not each.seen.ok)
    for run_id, done in Counter(each.queued.run_id for each in judgements).items():
        Task.objects.filter(pk=run_id).update(done=F("done") + done)
        if broken[run_id]:
            Run.objects.filter(pk=run_id).update(broken=F("broken") + broken[run_id])
    rows = (queue[each.queued.id] for each in judgements)
    for run_id in {row.run_id for row in rows if row.trigger == Task.Trigger.CRON and not row.run_done}:
        run = Run.objects.get(pk=run_id)
        schedule = Schedule.objects.filter(product=run.product_id)
        schedule.update(last_triggered_date=schedule.get().today(run.created_at))
