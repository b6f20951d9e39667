"""What one product has to tell now. Taking news marks it as told, so call these inside `exclusive()`."""

from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import Any

from django.db.models import Count, Exists, F, Min, OuterRef, Q, QuerySet, Value

from knugi.alerts.content import EXAMPLES, MAX_CAUSES, Example, Item, Section
from knugi.audit.codes import cause_words, sentence, title
from knugi.audit.codes.fetching import FETCHING
from knugi.messages import Message
from knugi.models import Change, Finding, Notice, Product
from knugi.models.alerts import AlertedCause
from knugi.models.findings import UNALERTED_DEPARTURES, UNALERTED_ERRORS, UNALERTED_FIXES, Alerting

# Makes the heading and the examples of one cause from its code, its key and its rows.
Describer = Callable[[str, str, QuerySet[Any]], tuple[Message, list[Example]]]


class News:
    """`since` is when someone began to listen. Whatever came before is history, and is passed over."""

    def __init__(self, product: Product | None, since: datetime, today: date) -> None:
        self._product = product
        self._since = since
        self._today = today

    def take(self) -> list[Section]:
        sections = [*(self._about_pages(self._product) if self._product else ()), self._notices()]
        return [section for section in sections if section["items"]]

    def _about_pages(self, product: Product) -> Iterator[Section]:
        opened, closed = product.findings.filter(UNALERTED_ERRORS), product.findings.filter(UNALERTED_FIXES)
        self._pass_over_errors(opened, product)
        self._pass_over_fixes(closed, product)
        known, over = {"alerting": Alerting.KNOWN}, {"alerting": Alerting.OVER}
        yield self._section("new", opened.filter(from_first_crawl=False), _errors, known)

        departures = Change.objects.filter(UNALERTED_DEPARTURES, product=product)
        failing = Q(result__final_status__gte=400) | Q(result__outcome__in=("timeout", "error"))
        departures.exclude(failing & Q(seen_at__gte=self._since)).update(alerted=True)
        by_cause = departures.annotate(code=F("field"), key=Value(""))
        yield self._section("left", by_cause, _departures, {"alerted": True})

        yield self._section("first", _fully_crawled(opened.filter(from_first_crawl=True), product), _errors, known)
        yield self._section("fixed", closed, _fixes, over)

    def _pass_over_errors(self, untold: QuerySet[Finding], product: Product) -> None:
        history = untold.filter(opened_at__lt=self._since).exclude(code__in=product.accepted_codes.values("code"))
        history.update(alerting=Alerting.KNOWN)
        # Accepted from the start, or gone before anyone was told.
        untold.exclude(state=Finding.State.OPEN).update(alerting=Alerting.OVER)

    def _pass_over_fixes(self, closed: QuerySet[Finding], product: Product) -> None:
        lasting = Finding.objects.lasting().filter(severity=Finding.Severity.ERROR)
        on_page = lasting.filter(page=OuterRef("page"))
        not_mended = (
            Q(resolved_at__lt=self._since)
            | Q(page__retired=True)
            | Exists(on_page.filter(code=OuterRef("code"), key=OuterRef("key")))
            # A 404 that has turned into a 500 is no fix.
            | (Q(code__in=FETCHING) & Exists(on_page.filter(code__in=FETCHING)))
        )
        closed.filter(not_mended).update(alerting=Alerting.OVER)
        for origin in set(closed.filter(page=None).values_list("key", flat=True)):
            still_crawled = product.pages.current().filter(url__startswith=f"{origin}/").exists()
            if not still_crawled or lasting.filter(product=product, page=None, key=origin).exists():
                closed.filter(page=None, key=origin).update(alerting=Alerting.OVER)

    def _notices(self) -> Section:
        notices = Notice.objects.filter(product=self._product, alerted=False)
        notices.filter(created_at__lt=self._since).update(alerted=True)
        return self._section("notice", notices.annotate(code=F("cause"), key=Value("")), _notices, {"alerted": True})

    def _section(self, kind: str, rows: QuerySet[Any], describe: Describer, told: dict[str, Any]) -> Section:
        """Rows get the values in `told`. Those of a cause that has had its alert today wait for tomorrow."""
        scope = {"product": self._product, "day": self._today, "kind": kind}
        rows = rows.exclude(Exists(AlertedCause.objects.filter(**scope, code=OuterRef("code"), key=OuterRef("key"))))
        causes = list(rows.values_list("code", "key").annotate(count=Count("pk")).order_by("-count", "code", "key"))
        items = []
        for code, key, count in causes[:MAX_CAUSES]:
            heading, examples = describe(code, key, rows.filter(code=code, key=key))
            items.append(Item(code=code, key=key, title=heading.dump(), count=count, examples=examples))
        if causes:
            rows.update(**told)
            AlertedCause.objects.bulk_create(AlertedCause(**scope, code=code, key=key) for code, key, _ in causes)
        return Section(kind=kind, causes=len(causes), count=sum(count for *_, count in causes), items=items)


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
