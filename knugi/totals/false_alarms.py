"""Taking false alarms out of the days that are stored, and putting them back."""

from collections import Counter, defaultdict
from datetime import date

from django.db.models import QuerySet

from knugi.models import DailyTotal, Finding, Product
from knugi.totals.days import open_errors
from knugi.totals.today import (
    ABOUT_MONITORING,
    BARS_A_RICH_RESULT,
    HIDES_A_PAGE,
    record_today,
    rich_faults,
    rich_type,
)

# A figure of a day: "errors", "indexable", or a type of rich result with "pages" or "faulty".
_Figure = str | tuple[str | None, str]


class DayCorrection:
    """What some findings of a product have done to its figures. Make it before they are changed."""

    def __init__(self, product: Product, findings: QuerySet[Finding]) -> None:
        self._product = product
        # By the first day that ended with them, and the first that ended without.
        self._spans: defaultdict[tuple[date, date], set[tuple[_Figure, int]]] = defaultdict(set)
        # A page that has another fault in the same rich result is faulty either way.
        others = rich_faults(product).exclude(pk__in=findings.values("pk")).values_list("page", "key")
        faulty = {(page, rich_type(key)) for page, key in others}
        today = product.schedule.today
        columns = ("pk", "code", "key", "severity", "opened_at", "resolved_at", "page")
        for row in findings.values_list(*columns, "page__indexable_when_read", "page__schema_types", named=True):
            figures = self._spans[today(row.opened_at), today(row.resolved_at) if row.resolved_at else date.max]
            if row.severity == Finding.Severity.ERROR and row.code not in ABOUT_MONITORING:
                figures.add(("errors", row.pk))
            if not row.page__indexable_when_read:
                continue
            if row.code in HIDES_A_PAGE:
                marked_up: list[_Figure] = [(rich_type(name), "pages") for name in row.page__schema_types.splitlines()]
                figures.update((figure, row.page) for figure in [*marked_up, "indexable"])
            elif row.code in BARS_A_RICH_RESULT and (row.page, rich_type(row.key)) not in faulty:
                figures.add(((rich_type(row.key), "faulty"), row.page))

    def apply(self, *, false_alarm: bool) -> None:
        """Call this inside `exclusive()`, once they have become false alarms or have ceased to be."""
        spans = {span: Counter(figure for figure, _subject in figures) for span, figures in self._spans.items()}
        first = min((start for start, _stop in spans), default=date.max)
        rows = list(self._product.daily_totals.filter(is_final=True, day__gte=first).order_by("day"))
        # A finding may not have been an open error on each of its days, so real errors set a floor.
        for row, real in zip(rows, open_errors(self._product, [row.day for row in rows]) if rows else (), strict=True):
            counts = sum((each for (start, stop), each in spans.items() if start <= row.day < stop), Counter[_Figure]())
            _correct(row, counts, 1 if false_alarm else -1, min(real, row.errors))
        DailyTotal.objects.bulk_update(rows, ["errors", "indexable", "rich_results"])
        record_today(self._product)


def _correct(row: DailyTotal, counts: Counter[_Figure], sign: int, least_errors: int) -> None:
    row.errors = max(least_errors, row.errors - sign * counts["errors"])
    if row.indexable is not None and row.pages is not None:
        row.indexable = min(max(0, row.indexable + sign * counts["indexable"]), row.pages)
    if row.rich_results is not None:
        for name in {figure[0] for figure in counts if isinstance(figure, tuple)} - {None}:
            pages, faulty = row.rich_results.pop(name, (0, 0))
            if (pages := pages + sign * counts[name, "pages"]) > 0:
                row.rich_results[name] = [pages, min(max(0, faulty - sign * counts[name, "faulty"]), pages)]
