"""From findings to incidents, in a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, OuterRef, QuerySet, Subquery

from knugi.findings.wording import headlines
from knugi.findings.wording.differences import BeforeAfter, differences
from knugi.findings.wording.reach import Reach, Scope, count_pages, telling_groups
from knugi.findings.wording.window import window_words
from knugi.messages import Message
from knugi.models import Change, Finding, PageGroup, Result, Task


class CauseId(NamedTuple):
    """What broke is told apart from what was always so, though they share a code and a key."""

    product_id: int
    code: str
    key: str
    from_first_crawl: bool


@dataclass
class Description:
    """It happened between `start` and `end`. `start` is None when no page is known to have been without it."""

    # The first of its findings.
    example: Finding
    differences: list[BeforeAfter]
    findings: int
    # None when its subjects are no pages.
    reach: Reach | None
    start: datetime | None
    end: datetime
    # When the last of its findings to end did so.
    last_ended: datetime | None

    @property
    def title(self) -> Message:
        return headlines.title(self.example.code, self.example.key, regression=bool(self.start))

    @property
    def headline(self) -> Message:
        if self.reach:
            return headlines.headline(self.example.code, self.example.key, self.reach, regression=bool(self.start))
        addresses = Message("%(count)s addresses", count=f"{self.findings:,}")
        return headlines.with_reach(self.title, addresses) if self.findings > 1 else self.title

    def window(self, *, dated: bool = False) -> Message:
        return window_words(self.start, self.end, self.example.product.schedule.zone, dated=dated)

    @property
    def summary(self) -> Message:
        return headlines.with_window(self.headline, self.window())


def describe(findings: QuerySet[Finding], *, only: Collection[CauseId] | None = None) -> dict[CauseId, Description]:
    """An incident for each cause among these, or `only` for some."""
    parts = _by_cause_and_group(findings)
    first = {cause: min(row["first"] for row in rows) for cause, rows in parts.items() if only is None or cause in only}
    examples = _examples(list(first.values()))
    # A product may have been deleted meanwhile.
    example_of = {cause: examples[pk] for cause, pk in first.items() if pk in examples}
    changes = _changes(list(examples.values()))
    reaches = _reaches(parts, example_of)
    return {
        cause: Description(
            example,
            differences(example, changes[example.page_id, example.opened_at]),
            sum(row["findings"] for row in parts[cause]),
            reaches.get(cause),
            *_window(parts[cause]),
            max(filter(None, (row["last_ended"] for row in parts[cause])), default=None),
        )
        for cause, example in example_of.items()
    }


def _by_cause_and_group(findings: QuerySet[Finding]) -> dict[CauseId, list[dict[str, Any]]]:
    rows = findings.values(*CauseId._fields, "page__group").annotate(
        first=Min("pk"),
        findings=Count("*"),
        pages=Count("page", distinct=True),
        first_good=Min("last_good_at"),
        last_good=Max("last_good_at"),
        first_bad=Min("opened_at"),
        last_bad=Max("opened_at"),
        last_ended=Max("resolved_at"),
    )
    parts = defaultdict(list)
    for row in rows.order_by():
        parts[CauseId(*(row[name] for name in CauseId._fields))].append(dict(row))
    return parts


def _examples(ids: list[int]) -> dict[int, Any]:
    """Each with the start and the trigger of the run that opened it."""
    result = Result.objects.filter(page=OuterRef("page"), checked_at=OuterRef("opened_at"))
    findings = Finding.objects.select_related("page", "product__schedule").annotate(
        run_start=Subquery(result.values("run__created_at")[:1]), trigger=Subquery(result.values("run__trigger")[:1])
    )
    return {finding.pk: finding for finding in findings.filter(pk__in=ids)}


def _changes(examples: list[Finding]) -> defaultdict[tuple[int | None, datetime], list[Change]]:
    results = Result.objects.filter(
        page__in={each.page_id for each in examples}, checked_at__in={each.opened_at for each in examples}
    )
    changes: defaultdict[tuple[int | None, datetime], list[Change]] = defaultdict(list)
    for change in Change.objects.filter(result__in=results).order_by("pk"):
        changes[change.page_id, change.seen_at].append(change)
    return changes


def _reaches(parts: dict[CauseId, list[dict[str, Any]]], examples: dict[CauseId, Any]) -> dict[CauseId, Reach]:
    """A page that has not been crawled since the run that first saw a break says nothing about it."""
    hits, scopes = {}, {}
    for cause, example in examples.items():
        if by_group := +Counter({row["page__group"]: row["pages"] for row in parts[cause]}):
            hits[cause] = by_group
            since = None if cause.from_first_crawl else example.run_start
            scopes[cause] = Scope(cause.product_id, telling_groups(by_group), since)
    counts = count_pages(scopes.values())
    groups = PageGroup.objects.in_bulk({pk for scope in scopes.values() for pk in scope.group_ids})
    reaches = {}
    for cause, scope in scopes.items():
        total = hits[cause].total()
        hit = sum(hits[cause][pk] for pk in scope.group_ids) or total
        # A finding may be on a page that has been retired since.
        seen, size = (max(hit, count) for count in counts[scope])
        labels = tuple(str(groups[pk]) for pk in scope.group_ids if pk in groups)
        is_sampled = examples[cause].trigger == Task.Trigger.SPOT
        reaches[cause] = Reach(hit, seen, size, labels, total - hit, is_sampled, scope.group_ids)
    return reaches


def _window(rows: list[dict[str, Any]]) -> tuple[datetime | None, datetime]:
    """From the last sight of a sound page to the first of a broken one, unless they broke at different times."""
    first_bad = min(row["first_bad"] for row in rows)
    good = [row[name] for row in rows for name in ("first_good", "last_good") if row[name]]
    if good and max(good) > first_bad:
        return min(good), max(row["last_bad"] for row in rows)
    return max(good, default=None), first_bad
