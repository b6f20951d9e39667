"""The daily reading: a task of its own for each connected product, beside the crawl."""

import re
import time
from contextlib import closing
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone

from knugi.crawl.runs import start_run
from knugi.db.locking import exclusive
from knugi.messages import Message
from knugi.models import Product, Run, Task
from knugi.models.google import GoogleConnection, Inspection
from knugi.search_console.google.client import SearchConsole, Trouble
from knugi.search_console.google.connecting import (
    PASSING,
    check_address,
    connection_of,
    find_property,
    note_trouble,
    readings_of,
)
from knugi.search_console.google.properties import pattern_of
from knugi.search_console.google.sampling import inspections_left, pages_to_inspect
from knugi.search_console.google.verdicts import judge_sitemaps, newly_faulted, record_answers
from knugi.search_console.storing import DayRow, PageRow, store_days, store_pages
from knugi.tasks.faults import contained
from knugi.tasks.heartbeat import Heartbeat
from knugi.tasks.work import Work

# Google's days, for figures and for quotas.
_PACIFIC = ZoneInfo("America/Los_Angeles")
_PERIOD = timedelta(days=28)
_HISTORY = timedelta(days=488)  # 16 months, which is all that Google keeps
_USUAL_LAG, _LONGEST_LAG = timedelta(days=3), timedelta(days=7)  # of final data
# Less than an hour, since cron is not punctual to the second.
_RETRY_AFTER = timedelta(minutes=55)
# Single inspections fail now and then. After so many in a row, the service is down.
_FAILURES_IN_A_ROW = 3
_CRAWL_PATIENCE_SECONDS = 1800


def start_due_readings(now: datetime, heartbeat: Heartbeat) -> None:
    """Those that the product's day has not had yet, and those whose trouble may have passed."""
    connections = GoogleConnection.objects.select_related("product__schedule").defer("private_key").order_by("product")
    for connection in connections:
        with contained(connection.product, Message("Starting to read Search Console")):
            if _is_due(connection, now):
                with heartbeat.fenced():
                    # An overlapping pass may have been quicker, or a user may have disconnected it.
                    if connections.filter(pk=connection.pk, tried_at=connection.tried_at).exists():
                        _start(connection, trigger=Task.Trigger.CRON, worker_id=heartbeat.id)


def _is_due(connection: GoogleConnection, now: datetime) -> bool:
    tried_at = connection.tried_at
    if not tried_at or tried_at < connection.product.schedule.start_of_today(now):
        return True
    return connection.trouble in PASSING and now - tried_at >= _RETRY_AFTER


def read_now(product: Product, owner: Any = None) -> Task:
    return _start(connection_of(product), owner=owner)


def _start(connection: GoogleConnection, **values: Any) -> Task:
    """`values` are fields of the task. A reading that is under way is returned in place of a second."""
    with exclusive():
        if live := readings_of(connection.product_id).live().first():
            return live
        GoogleConnection.objects.filter(pk=connection.pk).update(tried_at=timezone.now())
        return Task.objects.create(kind=Task.Kind.GOOGLE, product_id=connection.product_id, **values)


def perform(work: Work) -> None:
    connections = GoogleConnection.objects.select_related("product__schedule")
    if not (connection := connections.filter(product=work.task.product_id).first()):
        return
    try:
        with closing(SearchConsole(connection)) as google:
            _Reading(work, connection, google).read()
    except Trouble as trouble:
        with work.transaction():
            note_trouble(connection, trouble)
            work.task.output["reported"] = True  # by the finding, so no notice says it again
        raise
    with work.transaction():
        note_trouble(connection, None)
        connections.filter(pk=connection.pk).update(read_at=timezone.now())


class _Reading:
    """What each step has stored stays when a later one fails."""

    def __init__(self, work: Work, connection: GoogleConnection, google: SearchConsole) -> None:
        self._work, self._connection, self._google = work, connection, google
        self._product = connection.product

    def read(self) -> None:
        connection = self._connection
        check_address(connection)
        if not (connection.read_at and connection.property_name):
            find_property(connection, self._google)
            self._save(property_name=connection.property_name)
        if connection.figures_on != (today := self._product.schedule.today(timezone.now())):
            self._read_figures()
            self._save(figures_on=today)
        self._read_sitemaps()
        if connection.quota_day != (day := _google_day()):
            self._save(quota_day=day, quota_used=0)
        urls = pages_to_inspect(connection, inspections_left(connection, day))
        answers, trouble = self._inspect(urls)
        for page_id in self._crawl(newly_faulted(self._product, answers)):
            del answers[page_id]  # Google is asked again the next day
        with self._work.transaction():
            record_answers(self._product, answers)
        self._work.log(Message("Pages inspected: %(count)s.", count=len(answers)))
        if trouble:
            raise trouble

    def _read_figures(self) -> None:
        today, known = _google_day(), self._connection.totals_until
        start = known - _PERIOD if known else today - _HISTORY
        days = [DayRow(*row) for row in self._google.days(start, today)]
        last = max((row.day for row in days), default=None)
        end = max(last or date.min, today - _USUAL_LAG)
        first = end - _PERIOD + timedelta(days=1)
        pages = []
        for row in self._google.pages(first, end):
            pages.append(PageRow(*row))
            self._work.progress()
        self._work.check_held()
        # A day without a row had no impressions, or else is late. Only an old one is taken for the first.
        first_incomplete = max(last or date.min, today - _LONGEST_LAG) + timedelta(days=1)
        store_days(self._product, days, start=start, end=end, first_incomplete=first_incomplete)
        store_pages(self._product, pages, start=first, end=end)
        self._save(totals_until=last or known)
        words = Message("Pages with figures from %(start)s to %(end)s: %(count)s.")
        self._work.log(words.filled(start=str(first), end=str(end), count=len(pages)))

    def _read_sitemaps(self) -> None:
        own = re.compile(pattern_of(self._connection.sites))
        sitemaps = [each for each in self._google.sitemaps() if own.match(each.url)]
        with self._work.transaction():
            judge_sitemaps(self._product, sitemaps, first=not self._connection.read_at)

    def _inspect(self, urls: dict[int, str]) -> tuple[dict[int, Inspection], Trouble | None]:
        """The answers by the id of their page, and what stopped the asking."""
        answers: dict[int, Inspection] = {}
        failures: list[Trouble] = []
        for page_id, url in urls.items():
            self._save(quota_used=self._connection.quota_used + 1)
            try:
                answers[page_id], failures = self._google.inspect(url), []
            except Trouble as trouble:
                failures.append(trouble)
                if trouble.problem.code != "google_unreachable" or len(failures) == min(_FAILURES_IN_A_ROW, len(urls)):
                    return answers, trouble
            self._work.progress(len(answers), len(urls))
        return answers, None

    def _crawl(self, page_ids: list[int]) -> list[int]:
        """A fault that Knugi sees itself is told as its own, so it looks first. Returns the pages not reached in time.

        With automatic runs off, no page is asked for.
        """
        task = self._work.task
        unseen = self._product.pages.current().filter(pk__in=page_ids).exclude(checked_at__gte=task.created_at)
        with self._work.transaction():
            if not (self._product.schedule.enabled and unseen.exists()):
                return []
            run = start_run(self._product, unseen, worker_id=task.worker_id, owner=task.owner)
            run.log(Message("Google reports a fault on these pages, so Knugi looks at them now."))
        give_up = time.monotonic() + _CRAWL_PATIENCE_SECONDS
        while Run.objects.live().filter(pk=run.pk).exists() and time.monotonic() < give_up:
            self._work.sleep(1)
        return list(unseen.values_list("pk", flat=True))

    def _save(self, **values: Any) -> None:
        for name, value in values.items():
            setattr(self._connection, name, value)
        with self._work.transaction():
            GoogleConnection.objects.filter(pk=self._connection.pk).update(**values)


def _google_day() -> date:
    return timezone.localdate(timezone=_PACIFIC)
