"""Counting how a product stands now."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from knugi.audit.codes import codes_where
from knugi.audit.structured.rich_rules import NOT_INHERITING, RULES
from knugi.audit.structured.schema_org import lineage
from knugi.db.locking import exclusive
from knugi.models import DailyTotal, Finding, Product, Schedule
from knugi.models.findings import FindingQuerySet

ABOUT_MONITORING = codes_where(lambda code: code.about_monitoring)
# A page that could not be read, as behind a firewall's challenge, counts as what it last was.
_INDEXABLE = Q(verdict="indexable") | Q(verdict="unknown", indexable_when_read=True)
_BARS_A_RICH_RESULT = codes_where(lambda code: code.bars_rich_result)
# Any other list gives no rich result, and the type alone does not tell a list of courses from it.
_RICH_TYPES = [name for name in RULES if name != "ItemList"]


def site_errors(product: Product) -> FindingQuerySet:
    """With every state named, the index of causes finds them without the product's other findings."""
    findings = Finding.objects.filter(state__in=Finding.State.values, severity=Finding.Severity.ERROR, product=product)
    return findings.exclude(code__in=ABOUT_MONITORING)


def record_today(product: Product) -> None:
    """The last call of a day stands for that day."""
    now = timezone.now()
    values = count_now(product)
    with exclusive():
        if schedule := Schedule.objects.filter(product=product).first():
            DailyTotal.objects.update_or_create(product=product, day=schedule.today(now), defaults=values)


def count_now(product: Product) -> dict[str, Any]:
    """The fields of a `DailyTotal` that describe a moment."""
    checked = product.pages.current().exclude(checked_at=None)
    rows = list(checked.values_list("schema_types").annotate(Count("pk"), indexable=Count("pk", filter=_INDEXABLE)))
    errors = site_errors(product).open_errors().count()
    if not rows:
        return {"pages": None, "indexable": None, "rich_results": None, "errors": errors}
    marked_up: Counter[str | None] = Counter()
    for types, _pages, indexable in rows:
        marked_up.update(dict.fromkeys(map(_rich_type, types.splitlines()), indexable))
    faulty = defaultdict(set)
    faults = product.findings.filter(
        state__in=(Finding.State.OPEN, Finding.State.ACCEPTED),
        code__in=_BARS_A_RICH_RESULT,
        page__in=checked.filter(_INDEXABLE),
    )
    for page, path in faults.values_list("page", "key"):
        faulty[_rich_type(path.partition(".")[0])].add(page)
    return {
        "pages": sum(pages for _types, pages, _indexable in rows),
        "indexable": sum(indexable for _types, _pages, indexable in rows),
        "rich_results": {name: [n, min(n, len(faulty[name]))] for name, n in marked_up.items() if name and n},
        "errors": errors,
    }


def _rich_type(schema_type: str) -> str | None:
    kinds = lineage(schema_type)
    return next((name for name in _RICH_TYPES if name in kinds and NOT_INHERITING.isdisjoint(kinds)), None)
