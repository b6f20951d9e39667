"""The reach and the time of some findings, and an example. Every screen, alert and report takes them from here."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Exists, F, IntegerField, Max, Min, OuterRef, Q, QuerySet, Subquery, Window
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, Coalesce, RowNumber

from knugi.audit import thresholds
from knugi.audit.codes import CODES, About
from knugi.findings.stakes import Stake
from knugi.findings.wording import headlines
from knugi.findings.wording.differences import BeforeAfter, differences
from knugi.findings.wording.reach import (
    Groups,
    Reach,
    Scope,
    count_indexable_outside,
    count_pages,
    groups_to_count,
    reach_of,
)
from knugi.findings.wording.window import window_words
from knugi.messages import Message
from knugi.models import Change, Finding, Page, PageGroup, Result, Task

# Of a finding about a link's target or a file: how many pages point at it.
POINTING_PAGES = Coalesce(Cast(KT("values__count"), IntegerField()), 0)
# The values by which findings are described together.
_Key = tuple[Any, ...]


@dataclass
class Description:
    """It happened between `start` and `end`. `start` is None when no page is known to have been without it."""

    # The first of its findings or, among targets, the one that the most pages point at.
    example: Finding
    differences: list[BeforeAfter]
    findings: int
    # None when its subjects are no pages.
    reach: Reach | None
    start: datetime | None
    end: datetime
    # When the last of its findings to end did so.
    last_ended: datetime | None
    # Set where it is listed as a cause, and its product has figures.
    stake: Stake | None = None

    @property
    def title(self) -> Message:
        return headlines.title(self.example.code, self.example.key, regression=bool(self.start))

    @property
    def headline(self) -> Message:
        if self.reach:
            return headlines.headline(self.example.code, self.example.key, self.reach, regression=bool(self.start))
        return headlines.with_reach(self.title, self.subjects) if self.findings > 1 else self.title

    @property
    def subjects(self) -> Message:
        return count_words(self.example.code, self.example.subject_kind, self.findings)

    def window(self, *, dated: bool = False) -> Message:
        return window_words(self.start, self.end, self.example.product.schedule.zone, dated=dated)

    @property
    def summary(self) -> Message:
        return headlines.with_window(self.headline, self.window())


def count_words(code: str, subject_kind: str, count: int) -> Message:
    """A number of findings, named by what they are about, as in "2 files"."""
    if subject_kind == Finding.Kind.PAGE:
        one, several = Message("1 page"), Message("%(count)s pages")
    elif subject_kind == Finding.Kind.HOST:
        one, several = Message("1 whole host"), Message("%(count)s whole hosts")
    elif subject_kind == Finding.Kind.PRODUCT:
        return Message("The site")
    elif CODES[code].about == About.ASSET or CODES[code].about_file:
        one, several = Message("1 file"), Message("%(count)s files")
    else:
        one, several = Message("1 address"), Message("%(count)s addresses")
    return one if count == 1 else several.filled(count=f"{count:,}")


def describe(
    findings: QuerySet[Finding], by: Sequence[str] = (), *, only: Collection[_Key] | None = None
) -> dict[_Key, Description]:
    """The findings of one cause, or those that share the values of the fields `by`, perhaps `only` for some values."""
    parts = {key: rows for key, rows in _by_group(findings, by).items() if only is None or key in only}
    first = {key: min(row["first"] for row in rows) for key, rows in parts.items()}
    last = {key: max(row["last"] for row in rows) for key, rows in parts.items()}
    if any(row["findings"] > 1 and not row["pages"] for rows in parts.values() for row in rows):
        first |= {key: pk for key, pk in _widest_targets(findings, by).items() if key in parts}
    found = _with_runs({*first.values(), *last.values()})
    # A page or a product may have been deleted meanwhile.
    examples = {key: found[pk] for key, pk in first.items() if pk in found and last[key] in found}
    sampled = {key for key, each in examples.items() if each.trigger == found[last[key]].trigger == Task.Trigger.SPOT}
    changes, reaches = _changes(examples.values()), _reaches(parts, examples, sampled)
    return {
        key: Description(
            example,
            differences(example, changes[example.page_id, example.opened_at]),
            sum(row["findings"] for row in parts[key]),
            reaches.get(key),
            *_window(parts[key], example, reaches.get(key)),
            max(filter(None, (row["last_ended"] for row in parts[key])), default=None),
        )
        for key, example in examples.items()
    }


def _by_group(findings: QuerySet[Finding], by: Sequence[str]) -> dict[_Key, list[dict[str, Any]]]:
    rows = findings.values(*by, "page__group").annotate(
        first=Min("pk"),
        last=Max("pk"),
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
        parts[tuple(row[name] for name in by)].append(dict(row))
    return parts


def _widest_targets(findings: QuerySet[Finding], by: Sequence[str]) -> dict[_Key, int]:
    place = Window(RowNumber(), partition_by=list(by) or None, order_by=[POINTING_PAGES.desc(), "pk"])
    widest = findings.filter(subject_kind=Finding.Kind.TARGET).alias(place=place).filter(place=1)
    return {tuple(key): pk for pk, *key in widest.order_by().values_list("pk", *by)}


def _with_runs(ids: Collection[int]) -> dict[int, Any]:
    """Each finding with the start and the trigger of the run that opened it."""
    result = Result.objects.filter(page=OuterRef("page"), checked_at=OuterRef("opened_at")).order_by("pk")
    findings = Finding.objects.select_related("page", "product__schedule").annotate(
        run_start=Subquery(result.values("run__created_at")[:1]), trigger=Subquery(result.values("run__trigger")[:1])
    )
    return {finding.pk: finding for finding in findings.filter(pk__in=ids)}


def _changes(examples: Collection[Finding]) -> defaultdict[tuple[int | None, datetime], list[Change]]:
    results = Result.objects.filter(
        page__in={each.page_id for each in examples}, checked_at__in={each.opened_at for each in examples}
    )
    changes: defaultdict[tuple[int | None, datetime], list[Change]] = defaultdict(list)
    for change in Change.objects.filter(result__in=results).order_by("pk"):
        changes[change.page_id, change.seen_at].append(change)
    return changes


def _reaches(
    parts: dict[_Key, list[dict[str, Any]]], examples: dict[_Key, Any], sampled: set[_Key]
) -> dict[_Key, Reach]:
    by_group = {key: +Counter({row["page__group"]: row["pages"] for row in parts[key]}) for key in examples}
    hits = {key: pages for key, pages in by_group.items() if pages}

    def scope(key: _Key, groups: Groups) -> Scope:
        return Scope(examples[key].product_id, groups, _seen(examples[key]))

    def reach(key: _Key) -> Reach:
        outside = (lambda groups: count_indexable_outside(scope(key, groups))) if key in sampled else None
        is_sampled = key in sampled or CODES[examples[key].code].about in (About.VISIT, About.GOOGLE)
        return reach_of(
            hits[key], lambda groups: counts[scope(key, groups)], names, sampled=is_sampled, indexable_outside=outside
        )

    counts = count_pages(scope(key, groups) for key in hits for groups in groups_to_count(hits[key]))
    named = PageGroup.objects.in_bulk({pk for each in counts for pk in each.group_ids})
    names = {pk: str(group) for pk, group in named.items()}
    return {key: reach(key) for key in hits}


def _seen(example: Any) -> Q:
    """The pages that could show its cause. One that has not been crawled since the run that first saw it could not."""
    match CODES[example.code].about:
        case About.VISIT:
            return Q(browser_check__isnull=False)
        case About.GOOGLE:
            return Q(inspection__isnull=False) if example.from_first_crawl else Q(inspection__sound_at__isnull=False)
    since = None if example.from_first_crawl else example.run_start
    return Q(checked_at__gte=since) if since else Q(checked_at__isnull=False)


def _window(rows: list[dict[str, Any]], example: Any, reach: Reach | None) -> tuple[datetime | None, datetime]:
    """From the last sight of a sound page to the first of a broken one, unless they broke at different times."""
    first_bad = min(row["first_bad"] for row in rows)
    good = [row[name] for row in rows for name in ("first_good", "last_good") if row[name]]
    if not good:
        return None, first_bad
    # The run that found the first broken page, or a later one, still saw another of the pages sound.
    if max(good) > min(first_bad, example.run_start or first_bad):
        return min(good), max(row["last_bad"] for row in rows)
    if reach and example.run_start and reach.size > reach.seen == reach.hit >= thresholds.GROUP_PAGES:
        good += _seen_sound(example, {row["page__group"] for row in rows}, max(good))
    return max(good), first_bad


def _seen_sound(example: Any, groups: set[int | None], after: datetime) -> list[datetime]:
    """The last sight of any sound page of these groups, which dates a break that is on every page seen since."""
    pages = Page.objects.current().filter(
        ~Exists(Finding.objects.lasting().filter(page=OuterRef("pk"), code=example.code)),
        group__in=groups - {None},
        checked_at__gt=after,
        checked_at__lt=example.run_start,
        good_at=F("checked_at"),
        verdict="indexable",
    )
    return [at for at in pages.order_by("-checked_at").values_list("good_at", flat=True)[:1] if at]
