"""What each export holds."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from knugi.audit.codes import advice
from knugi.exports.batches import id_batches
from knugi.findings.wording.differences import differences
from knugi.models import Change, Finding, Page, Product, Result, Run, Task
from knugi.models.cause_work import CauseWork
from knugi.models.columns import column, is_time
from knugi.models.fields import say
from knugi.models.findings import LAST_CHANGE
from knugi.models.groups import group_label
from knugi.models.spot_checks import IntruderSign
from knugi.net.urls import with_defanged

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """`complete` finishes a batch of rows. It works out the `derived` columns, from the `extra` ones too."""

    model: Any
    time_field: str
    columns: tuple[str, ...]
    derived: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()
    complete: Callable[[list[Row]], None] | None = None
    condition: Q | None = None

    def select(
        self, product: Product | None = None, since: datetime | None = None, until: datetime | None = None
    ) -> QuerySet[Any]:
        """`since` is inclusive and `until` exclusive."""
        limits = {"product": product, f"{self.time_field}__gte": since, f"{self.time_field}__lt": until}
        given = {name: value for name, value in limits.items() if value is not None}
        return self.model.objects.kept().filter(self.condition or Q(), **given)

    @property
    def position(self) -> Any:
        """What a cursor goes by. A finding that changes moves to the end, and so is sent again."""
        return LAST_CHANGE if self.model is Finding else F("pk")

    def after(self, position: int) -> Q:
        return Q(GreaterThan(self.position, position))

    def rows(self, queryset: QuerySet[Any]) -> Iterator[Sequence[Any]]:
        """Oldest first. No query is open between rows, so the caller may write."""
        for ids in id_batches(queryset):
            yield from self.rows_of(ids)

    def rows_of(self, ids: Sequence[int]) -> Iterator[Sequence[Any]]:
        """Those of a batch that still exist, in its order, with times in the server's zone."""
        zone = timezone.get_default_timezone()
        names = [name for name in (*self.columns, *self.extra) if name not in self.derived]
        stored = self.model.objects.filter(pk__in=ids).values_list(*(column(self.model, name) for name in names), "pk")
        found = {values[-1]: values[:-1] for values in stored}
        times = list(filter(is_time, names))
        rows = [dict(zip(names, values, strict=True)) for values in filter(None, map(found.get, ids))]
        if self.complete:
            self.complete(rows)
        for row in rows:
            for name in times:
                row[name] = row[name] and row[name].astimezone(zone)
            yield [row[name] for name in self.columns]


def _complete_pages(rows: list[Row]) -> None:
    for row in rows:
        row["group"] = group_label(row["group__name"], row["group__pattern"], row["group__example"]) or ""


def _complete_results(rows: list[Row]) -> None:
    for row in rows:
        hops = row["redirects"]
        row.update(final_url=hops[-1][1] if hops else row["url"], redirects=len(hops))
        row["schema_types"] = row["schema_types"] or []


def _complete_findings(rows: list[Row]) -> None:
    """A finding from before its cause came back keeps the assignee of that time."""
    products, changes, earlier = {row["product_id"] for row in rows}, defaultdict(list), defaultdict(list)
    regressions = [row["id"] for row in rows if row["last_good_at"]]
    seen = Change.objects.filter(page__findings__in=regressions, seen_at=F("page__findings__opened_at"))
    for change in seen.annotate(finding=F("page__findings")).order_by("pk"):
        changes[change.finding].append(change)
    for work in (
        CauseWork.objects.filter(product__in=products).exclude(ended_at=None).select_related("assignee").order_by("pk")
    ):
        earlier[work.product_id, work.code, work.key].append(work)
    names = CauseWork.objects.assignees(products)
    intruders = IntruderSign.objects.filter(product__in=products).sites()
    for row in rows:
        finding = Finding(**{name: row[name] for name in ("code", "key", "values", "last_good_at")})
        row.update(detail=finding.detail, advice=say(advice(finding.code, finding.key)))
        found = differences(finding, changes[row["id"]])
        for side in ("before", "after"):
            labels = [f"{say(each.field)}: " if found[1:] else "" for each in found]
            row[side] = "\n".join(f"{label}{getattr(each, side)}" for label, each in zip(labels, found, strict=True))
        row |= {name: with_defanged(str(row[name]), intruders) for name in ("detail", "before", "after") if intruders}
        cause = row["product_id"], finding.code, finding.key
        then = (str(work.assignee or "") for work in earlier[cause] if work.ended_at > row["opened_at"])
        row["assignee"] = next(then, names.get(cause, ""))


def _complete_tasks(rows: list[Row]) -> None:
    for row in rows:
        row["error"] = say(row["error"])


TABLES = {
    "urls": Table(
        Page,
        "added_at",
        (
            *("product", "url", "title", "outcome", "status", "verdict"),
            *("checked_at", "lastmod", "added_at", "decoded_url", "retired", "group", "clicks", "impressions"),
        ),
        derived=("group",),
        extra=("group__name", "group__pattern", "group__example"),
        complete=_complete_pages,
        condition=Q(retired=False),
    ),
    "runs": Table(
        Run,
        "created_at",
        (
            *("id", "product", "trigger", "state", "created_at", "started_at", "finished_at"),
            *("total", "done", "broken", "postponed", "interval_seconds", "error"),
        ),
        complete=_complete_tasks,
    ),
    "results": Table(
        Result,
        "checked_at",
        (
            *("id", "run", "product", "url", "checked_at", "outcome", "status", "final_url", "final_status"),
            *("title", "description", "canonical", "h1", "lang", "noindex", "schema_types", "jsonld_invalid"),
            *("verdict", "cause", "redirects", "elapsed_ms", "size", "content_type"),
        ),
        derived=("final_url",),
        complete=_complete_results,
    ),
    "findings": Table(
        Finding,
        "opened_at",
        (
            *("id", "product", "url", "code", "severity", "detail", "state", "opened_at", "resolved_at"),
            *("advice", "before", "after", "assignee", "clicks"),
        ),
        derived=("detail", "advice", "before", "after", "assignee"),
        extra=("key", "values", "product_id", "last_good_at"),
        complete=_complete_findings,
    ),
    "changes": Table(Change, "seen_at", ("id", "product", "url", "field", "before", "after", "seen_at", "result")),
    "tasks": Table(
        Task,
        "created_at",
        (
            *("id", "kind", "product", "trigger", "job", "owner", "state", "scheduled_at", "created_at"),
            *("started_at", "finished_at", "attempts", "total", "done", "error"),
        ),
        complete=_complete_tasks,
    ),
}
