"""What a pass did or would do, a line per product."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from knugi.crawl.due import count_due
from knugi.messages import Message
from knugi.models import AppSettings, Pass, QueuedPage, Schedule, Task
from knugi.passes.inherited import RunShare
from knugi.passes.planning import Planner
from knugi.tasks.faults import contained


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
    words = Message("Total: would crawl %(pages)s, %(left)s left for later (cap %(cap)s)")
    return [*lines, _total(lines, words, settings.cap)]


def summarise(cron_pass: Pass, inherited: Sequence[RunShare] = ()) -> list[Line]:
    shares = defaultdict(list)
    for share in (*inherited, *(RunShare(run, run.done, run.broken) for run in cron_pass.runs.all())):
        shares[share.run.product_id].append(share)
    now, lines = timezone.now(), []
    for schedule in Schedule.of_all_products():
        with contained(schedule.product, Message("Summing up the pass")):
            own = shares.get(schedule.product_id)
            lines.append(_crawled(schedule, own, cron_pass, now) if own else _skipped(schedule, cron_pass.started_at))
    words = Message("Total: crawled %(pages)s, %(left)s left for later (cap %(cap)s)")
    return [*lines, _total(lines, words, cron_pass.cap)]


def _total(lines: list[Line], words: Message, cap: int | None) -> Line:
    pages, left = sum(line.pages for line in lines), sum(line.left for line in lines)
    words.values = {"pages": pages, "left": left, "cap": cap or Message("none")}
    return Line(None, pages, left, words)


def _crawled(schedule: Schedule, shares: list[RunShare], cron_pass: Pass, now: datetime) -> Line:
    pages, broken = sum(share.done for share in shares), sum(share.broken for share in shares)
    left = count_due(schedule, now)
    words = Message(
        "crawled %(pages)s (%(broken)s failed), %(left)s left for later", pages=pages, broken=broken, left=left
    )
    for run, done, _ in shares:
        notes = [run.error, *run.lines.filter(at__gte=cron_pass.started_at).values_list("message", flat=True)[:3]]
        if run.cron_pass_id != cron_pass.pk:
            notes.insert(
                0, Message("Pages of run %(id)s, which it took over: %(count)s.", id=run.pk, count=done).dump()
            )
        for note in map(Message.load, filter(None, notes)):
            if str(words).endswith("."):
                words = Message("%(line)s %(note)s", line=words, note=note)
            else:
                words = Message("%(counts)s. %(note)s", counts=words, note=note)
    return Line(schedule.product.name, pages, left, words)


def _skipped(schedule: Schedule, now: datetime) -> Line:
    left, reason = 0, schedule.why_not_due(now)
    if reason is None:
        left = count_due(schedule, now)
        reason = _why_none(schedule, left)
    return Line(schedule.product.name, 0, left, Message("skipped, %(reason)s", reason=reason))


def _why_none(schedule: Schedule, left: int) -> Message:
    if QueuedPage.objects.filter(run__product=schedule.product_id).exclude(run__trigger=Task.Trigger.SPOT).exists():
        return Message("an earlier run is still at work; %(left)s left for later", left=left)
    if left:
        return Message("the cap is used up or its host is paused; %(left)s left for later", left=left)
    if schedule.product.pages.exists():
        return Message("no page is due")
    return Message("it has no pages")
