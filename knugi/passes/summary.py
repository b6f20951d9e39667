"""What a pass did or would do, a line per product."""

from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from knugi.crawl.due import count_due
from knugi.messages import Message
from knugi.models import AppSettings, Pass, QueuedPage, Run, Schedule
from knugi.passes.planning import Planner


class Line(NamedTuple):
    """`pages` were crawled, or would be, and `left` stay due. The total has no product."""

    product: str | None
    pages: int
    left: int
    message: Message

    def __str__(self) -> str:
        return f"{self.product}: {self.message}" if self.product else str(self.message)


def preview() -> list[Line]:
    """The plan of a pass that started now. Nothing is changed."""
    now, settings = timezone.now(), AppSettings.load()
    shares = Planner(settings).shares(now)
    lines = []
    for schedule in Schedule.of_all_products():
        if share := shares.get(schedule):
            left = count_due(schedule, now) - share
            words = Message("would crawl %(pages)s, %(left)s left for later", pages=share, left=left)
            lines.append(Line(schedule.product.name, share, left, words))
        else:
            lines.append(_skipped(schedule, now))
    pages, left = _totals(lines)
    total = Message(
        "Total: would crawl %(pages)s, %(left)s left for later (cap %(cap)s)",
        pages=pages,
        left=left,
        cap=settings.cap or Message("none"),
    )
    return [*lines, Line(None, pages, left, total)]


def summarise(cron_pass: Pass) -> list[Line]:
    runs = {run.product_id: run for run in cron_pass.runs.all()}
    now = timezone.now()
    lines = [
        _crawled(schedule, run, now)
        if (run := runs.get(schedule.product_id))
        else _skipped(schedule, cron_pass.started_at)
        for schedule in Schedule.of_all_products()
    ]
    pages, left = _totals(lines)
    total = Message(
        "Total: crawled %(pages)s, %(left)s left for later (cap %(cap)s)",
        pages=pages,
        left=left,
        cap=cron_pass.cap or Message("none"),
    )
    return [*lines, Line(None, pages, left, total)]


def _totals(lines: list[Line]) -> tuple[int, int]:
    return sum(line.pages for line in lines), sum(line.left for line in lines)


def _crawled(schedule: Schedule, run: Run, now: datetime) -> Line:
    left = count_due(schedule, now)
    words = Message(
        "crawled %(pages)s (%(broken)s failed), %(left)s left for later", pages=run.done, broken=run.broken, left=left
    )
    if run.error:
        words = Message("%(counts)s. %(note)s", counts=words, note=Message.load(run.error))
    for line in run.lines.all()[:3]:
        words = Message("%(counts)s. %(note)s", counts=words, note=Message.load(line.message))
    return Line(schedule.product.name, run.done, left, words)


def _skipped(schedule: Schedule, now: datetime) -> Line:
    left, reason = 0, schedule.why_not_due(now)
    if reason is None:
        left = count_due(schedule, now)
        reason = _why_none(schedule, left)
    return Line(schedule.product.name, 0, left, Message("skipped, %(reason)s", reason=reason))


def _why_none(schedule: Schedule, left: int) -> Message:
    if QueuedPage.objects.filter(run__product=schedule.product_id).exists():
        return Message("an earlier run is still at work; %(left)s left for later", left=left)
    if left:
        return Message("the cap is used up or its host is paused; %(left)s left for later", left=left)
    if schedule.product.pages.exists():
        return Message("no page is due")
    return Message("it has no pages")
