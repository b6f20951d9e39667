"""What each export holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from knugi.audit.codes import sentence
from knugi.exports.batches import id_batches
from knugi.models import Change, Facts, Finding, Page, Product, Result, Run, Task
from knugi.models.fields import say

Row = dict[str, Any]

_NO_FACTS: Row = {
    **dict.fromkeys(("title", "description", "canonical", "h1", "lang"), ""),
    "noindex": False,
    "schema_types": [],
    "jsonld_invalid": False,
}
_LOOKUPS = {"product": "product__name", "url": "page__url", "owner": "owner__username", "job": "job_name"}


@dataclass(frozen=True)
class Table:
    """A column is read from the field of its name, unless `complete` works it out from the `extra` fields."""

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

    def rows(self, queryset: QuerySet[Any]) -> Iterator[Sequence[Any]]:
        """Oldest first, with times in the server's zone. No query is open between rows, so the caller may write."""
        zone = timezone.get_default_timezone()
        names = [name for name in (*self.columns, *self.extra) if name not in self.derived]
        lookups = [name if self.model is Page and name == "url" else _LOOKUPS.get(name, name) for name in names]
        times = [name for name in names if name.endswith("_at") or name == "lastmod"]
        for ids in id_batches(queryset):
            found = self.model.objects.filter(pk__in=ids).order_by("pk").values_list(*lookups)
            rows = [dict(zip(names, values, strict=True)) for values in found]
            if self.complete:
                self.complete(rows)
            for row in rows:
                for name in times:
                    row[name] = row[name] and row[name].astimezone(zone)
                yield [row[name] for name in self.columns]


def _complete_urls(rows: list[Row]) -> None:
    for row in rows:
        row["decoded_url"] = row["decoded_url"] or row["url"]


def _complete_results(rows: list[Row]) -> None:
    # Facts can be large, so each is dropped as soon as its few exported values are taken.
    stored = Facts.objects.filter(pk__in={row["facts"] for row in rows} - {None}).values_list("pk", "data")
    facts = {id: {name: data[name] for name in _NO_FACTS} for id, data in stored.iterator(50)}
    for row in rows:
        row.update(facts.get(row["facts"], _NO_FACTS))
        row["final_url"] = row["redirects"][-1][1] if row["redirects"] else row["url"]
        row["redirects"] = len(row["redirects"])


def _complete_findings(rows: list[Row]) -> None:
    for row in rows:
        row["url"] = row["url"] or row["subject"]
        row["detail"] = say(sentence(row["code"], row["key"], row["values"]))


def _complete_runs(rows: list[Row]) -> None:
    for row in rows:
        row["error"] = say(row["error"])


def _complete_tasks(rows: list[Row]) -> None:
    for row in rows:
        row.update(product=row["product"] or "", owner=row["owner"] or "", error=say(row["error"]))


TABLES = {
    "urls": Table(
        Page,
        "added_at",
        ("product", "url", "title", "outcome", "status", "verdict", "checked_at", "lastmod", "added_at", "decoded_url"),
        complete=_complete_urls,
        condition=Q(retired=False),
    ),
    "runs": Table(
        Run,
        "created_at",
        (
            *("id", "product", "trigger", "state", "created_at", "started_at", "finished_at"),
            *("total", "done", "broken", "postponed", "interval_seconds", "error"),
        ),
        complete=_complete_runs,
    ),
    "results": Table(
        Result,
        "checked_at",
        (
            *("id", "run", "product", "url", "checked_at", "outcome", "status", "final_url", "final_status"),
            *_NO_FACTS,
            *("verdict", "cause", "redirects", "elapsed_ms", "size", "content_type"),
        ),
        derived=("final_url", *_NO_FACTS),
        extra=("facts",),
        complete=_complete_results,
    ),
    "findings": Table(
        Finding,
        "opened_at",
        ("id", "product", "url", "code", "severity", "detail", "state", "opened_at", "resolved_at"),
        derived=("detail",),
        extra=("subject", "key", "values"),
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
