"""What one product has to tell now."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, Min, OuterRef, Q, QuerySet, Value

from knugi.alerts.content import EXAMPLES, MAX_CAUSES, Example, Item, Section
from knugi.audit.codes import cause_words, sentence, title
from knugi.audit.codes.fetching import FETCHING
from knugi.messages import Message
from knugi.models import Change, Finding, Notice, Product, Task
from knugi.models.alerts import AlertedCause
from knugi.models.findings import UNALERTED_DEPARTURES, UNALERTED_ERRORS, UNALERTED_FIXES, Alerting

# Makes the heading and the examples of one cause from its code, its key and its rows.
Describer = Callable[[str, str, QuerySet[Any]], tuple[Message, list[Example]]]


class _Topic(NamedTuple):
    """`rows` have a `code` and a `key`, and get the values in `told` when they go into an alert."""

    kind: str
    rows: QuerySet[Any]
    describe: Describer
    told: dict[str, Any]


_KNOWN, _OVER, _ALERTED = {"alerting": Alerting.KNOWN}, {"alerting": Alerting.OVER}, {"alerted": True}


class News:
    """`since` is when someone began to listen. Whatever came before is history, and is passed over."""

    def __init__(self, product: Product | None, since: datetime, today: date) -> None:
        self._product = product
        self._since = since
        self._today = today

    def is_waiting(self) -> bool:
        """Whether `take` has anything to do. It only reads, so errors that are held back for hours block no writer."""
        return any(rows.exists() for rows, _ in self._no_news()) or any(topic.rows.exists() for topic in self._topics())

    def take(self) -> list[Section]:
        """Marks the news as told, so call it inside `exclusive()`."""
        for rows, values in self._no_news():
            rows.update(**values)
        return [section for topic in self._topics() if (section := self._section(topic))["items"]]

    def _no_news(self) -> Iterator[tuple[QuerySet[Any], dict[str, Any]]]:
        """The rows to pass over, each with the values that say so."""
        # Whoever asks for a preview of an import is looking at it.
        preview = Task.objects.filter(pk=OuterRef("task"), kind=Task.Kind.IMPORT, options__dry_run=True)
        yield self._notices().filter(Q(created_at__lt=self._since) | Exists(preview)), _ALERTED
        if not (product := self._product):
            return
        untold = product.findings.filter(UNALERTED_ERRORS)
        yield untold.filter(opened_at__lt=self._since).exclude(code__in=product.accepted_codes.values("code")), _KNOWN
        # Accepted from the start, or gone before anyone was told.
        yield untold.exclude(state=Finding.State.OPEN), _OVER
        yield from ((rows, _OVER) for rows in _not_mended(product, self._since))
        failing = Q(result__final_status__gte=400) | Q(result__outcome__in=("timeout", "error"))
        yield product.changes.filter(UNALERTED_DEPARTURES).exclude(failing & Q(seen_at__gte=self._since)), _ALERTED

    def _topics(self) -> Iterator[_Topic]:
        if product := self._product:
            opened = product.findings.filter(UNALERTED_ERRORS)
            departures = product.changes.filter(UNALERTED_DEPARTURES).annotate(code=F("field"), key=Value(""))
            yield self._topic("new", opened.filter(from_first_crawl=False), _errors, _KNOWN)
            yield self._topic("left", departures, _departures, _ALERTED)
            yield self._topic("first", _fully_crawled(opened.filter(from_first_crawl=True), product), _errors, _KNOWN)
            yield self._topic("fixed", product.findings.filter(UNALERTED_FIXES), _fixes, _OVER)
        yield self._topic("notice", self._notices().annotate(code=F("cause"), key=Value("")), _notices, _ALERTED)

    def _notices(self) -> QuerySet[Notice]:
        return Notice.objects.filter(product=self._product, alerted=False)

    def _topic(self, kind: str, rows: QuerySet[Any], describe: Describer, told: dict[str, Any]) -> _Topic:
        """The rows of a cause that has had its alert today wait for tomorrow."""
        today = AlertedCause.objects.filter(product=self._product, day=self._today, kind=kind)
        fresh = rows.exclude(Exists(today.filter(code=OuterRef("code"), key=OuterRef("key"))))
        return _Topic(kind, fresh, describe, told)

    def _section(self, topic: _Topic) -> Section:
        kind, rows, describe, told = topic
        causes = list(rows.values_list("code", "key").annotate(count=Count("pk")).order_by("-count", "code", "key"))
        items = []
        for code, key, count in causes[:MAX_CAUSES]:
            heading, examples = describe(code, key, rows.filter(code=code, key=key))
            items.append(Item(code=code, key=key, title=heading.dump(), count=count, examples=examples))
        if causes:
            rows.update(**told)
            scope = {"product": self._product, "day": self._today, "kind": kind}
            AlertedCause.objects.bulk_create(AlertedCause(**scope, code=code, key=key) for code, key, _ in causes)
        return Section(kind=kind, causes=len(causes), count=sum(count for *_, count in causes), items=items)


def _not_mended(product: Product, since: datetime) -> Iterator[QuerySet[Finding]]:
    """Resolved errors that are no good news."""
    closed = product.findings.filter(UNALERTED_FIXES)
    lasting = Finding.objects.lasting().filter(severity=Finding.Severity.ERROR)
    on_page = lasting.filter(page=OuterRef("page"))
    yield closed.filter(
        Q(resolved_at__lt=since)
        | Q(page__retired=True)
        | Exists(on_page.filter(code=OuterRef("code"), key=OuterRef("key")))
        # A 404 that has turned into a 500 is no fix.
        | (Q(code__in=FETCHING) & Exists(on_page.filter(code__in=FETCHING)))
    )
    for origin in set(closed.filter(page=None).values_list("key", flat=True)):
        still_crawled = product.pages.current().filter(url__startswith=f"{origin}/").exists()
        if not still_crawled or lasting.filter(product=product, page=None, key=origin).exists():
            yield closed.filter(page=None, key=origin)


def _fully_crawled(found: QuerySet[Finding], product: Product) -> QuerySet[Finding]:
    """What first crawls found, once the pages that were waiting with them have had theirs: one summary per batch.

    Pages that nothing is going to crawl are not waited for.
    """
    waiting = product.pages.current().filter(checked_at=None)
    if not (product.schedule.enabled and product.schedule.days):
        waiting = waiting.filter(queued__isnull=False)
    outages = product.findings.lasting().filter(page=None, severity=Finding.Severity.ERROR)
    for origin in outages.values_list("key", flat=True):
        waiting = waiting.exclude(url__startswith=f"{origin}/")
    while (start := found.aggregate(at=Min("opened_at"))["at"]) and waiting.filter(added_at__lte=start).exists():
        found = found.filter(opened_at__gt=start, page__added_at__gt=start)
        waiting = waiting.filter(added_at__gt=start)
    return found


def _errors(code: str, key: str, findings: QuerySet[Finding]) -> tuple[Message, list[Example]]:
    first = findings.select_related("page").order_by("id")[:EXAMPLES]
    return title(code, key), [Example(url=each.url, detail=sentence(code, key, each.values).dump()) for each in first]


def _fixes(code: str, key: str, findings: QuerySet[Finding]) -> tuple[Message, list[Example]]:
    first = findings.select_related("page").order_by("id")[:EXAMPLES]
    return title(code, key), [Example(url=each.url) for each in first]


def _departures(code: str, key: str, changes: QuerySet[Change]) -> tuple[Message, list[Example]]:
    examples = []
    for change in changes.select_related("page", "result").order_by("id")[:EXAMPLES]:
        cause, status = change.result.cause, change.result.final_status
        detail = cause_words(cause) if cause else Message("It answered with status %(status)s.", status=status)
        examples.append(Example(url=change.page.url, detail=detail.dump()))
    return Message("The page is no longer listed, and fails instead of redirecting"), examples


def _notices(code: str, key: str, notices: QuerySet[Notice]) -> tuple[Message, list[Example]]:
    latest = notices.latest("id")
    return Message.load(latest.message), [Example(task=latest.task_id)] if latest.task_id else []
