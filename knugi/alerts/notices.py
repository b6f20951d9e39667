"""What notices have to tell now, and the recovery of the jobs and syncs whose failure was told."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet

from knugi.alerts.causes import DAY
from knugi.alerts.content import Example, Item, section_of
from knugi.alerts.rules import FLAPPING, PATIENCE, note_ending, note_opening
from knugi.messages import Message
from knugi.models import Notice, Product, Task
from knugi.models.alerts import ToldCause

_FAILED_JOB = "failed:job:"
_SYNC = Q(kind=Task.Kind.IMPORT, job_name="", options__sync=True)


def rows_with_news() -> list[QuerySet]:
    """A product that has a row in none of these has nothing to tell."""
    return [Notice.objects.filter(alerted=False), ToldCause.objects.filter(is_notice=True, open__gt=0)]


class NoticeNews:
    """Making one only reads. `since` is when someone began to listen: whatever came before is passed over."""

    def __init__(self, product: Product | None, since: datetime, now: datetime) -> None:
        self._product = product
        self._now = now
        self.told: list[ToldCause] = []
        self._items: dict[str, list[Item]] = {"notice": [], "recovered": []}

        records = {each.code: each for each in ToldCause.objects.filter(product=product, is_notice=True)}
        notices = Notice.objects.filter(product=product)
        self._notices = notices.filter(pk__lte=notices.aggregate(last=Max("pk", default=0))["last"])
        # Whoever asks for a preview of an import is looking at it.
        preview = Task.objects.filter(pk=OuterRef("task"), kind=Task.Kind.IMPORT, options__dry_run=True)
        self._no_news = Q(created_at__lt=since) | Exists(preview)
        self._has_no_news = self._notices.filter(self._no_news, alerted=False).exists()
        news = self._notices.exclude(self._no_news).values("cause")
        untold = dict(news.filter(alerted=False).values_list("cause").annotate(Count("pk")))
        latest = list(notices.filter(pk__in=news.annotate(last=Max("pk")).values("last")).select_related("task"))
        successes = dict(self._last_successes(latest))
        for notice in sorted(latest, key=lambda each: each.cause):
            told = records.get(notice.cause) or ToldCause(product=product, is_notice=True, code=notice.cause)
            self._consider(notice, untold.get(notice.cause, 0), told, successes)
        self.sections = [
            section_of(kind, sorted(items, key=_count, reverse=True), _count, lambda item: item)
            for kind, items in self._items.items()
            if items
        ]

    def __bool__(self) -> bool:
        return bool(self.told or self._has_no_news)

    def mark(self) -> None:
        """Call it inside `exclusive()`."""
        done = self._no_news | Q(cause__in=[told.code for told in self.told])
        self._notices.filter(done, alerted=False).update(alerted=True)

    def _last_successes(self, latest: list[Notice]) -> Iterator[tuple[str, datetime]]:
        """By the name of the job, which is empty for the source's syncs."""
        if latest:
            start = min(notice.created_at for notice in latest)
            tasks = Task.objects.filter(product=self._product, state=Task.State.SUCCEEDED, finished_at__gte=start)
            yield from tasks.filter(_SYNC | ~Q(job_name="")).values_list("job_name").annotate(Max("finished_at"))

    def _consider(self, notice: Notice, untold: int, told: ToldCause, successes: dict[str, datetime]) -> None:
        """A failure is told at once, and while it goes on, once a day. `notice` is the latest with its cause."""
        now, job = self._now, _job_of(notice)
        has_recovered = job in successes and successes[job] > notice.created_at
        opens = untold > 0 and job is not None and not told.open
        if opens:
            note_opening(told, now)
        if told.flapping and has_recovered and now - notice.created_at >= PATIENCE:
            told.flapping, told.endings = False, []
        recovers = has_recovered and not told.flapping and bool(told.open or untold)
        fails = opens or (untold > 0 and not recovers and now - told.told_at >= DAY)
        if fails:
            examples = [Example(task=notice.task_id)] if notice.task_id else []
            item = Item(code=notice.cause, key="", title=notice.message, count=untold, examples=examples)
            item["flapping"], item["notes"] = told.flapping, [FLAPPING.dump()] if opens and told.flapping else []
            self._items["notice"].append(item)
        if recovers:
            note_ending(told, now)
            words = Message("The job %(job)s has succeeded again.", job=job)
            title = words if job else Message("The URL source has been read again.")
            self._items["recovered"].append(Item(code=notice.cause, key="", title=title.dump(), count=1, examples=[]))
        if fails or recovers:
            told.open, told.told_at = int(job is not None and not recovers), now
            self.told.append(told)


def _count(item: Item) -> int:
    return item["count"]


def _job_of(notice: Notice) -> str | None:
    """The name of the job that failed, empty for a sync, and None for anything that does not recur."""
    if notice.cause.startswith(_FAILED_JOB):
        return notice.cause.removeprefix(_FAILED_JOB)
    task = notice.task
    return "" if task and task.state == Task.State.FAILED and task.options.get("sync") else None
