"""Counting how a product stands now."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from knugi.audit.codes import About, codes_about, codes_where
from knugi.audit.structured.rich_rules import NOT_INHERITING, RULES
from knugi.audit.structured.schema_org import lineage
from knugi.db.locking import exclusive
from knugi.models import DailyTotal, Finding, Product, Schedule
from knugi.models.findings import FindingQuerySet

ABOUT_MONITORING = codes_where(lambda code: code.about_monitoring)
HIDES_A_PAGE = codes_about(About.FAILURE, About.WRONG_PAGE)
BARS_A_RICH_RESULT = codes_where(lambda code: code.bars_rich_result)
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
    # A page that is behind a firewall's challenge, or whose failure is a false alarm, counts as what it last was.
    misjudged = product.findings.in_states(Finding.State.ACCEPTED).filter(code__in=HIDES_A_PAGE, false_alarm=True)
    is_unread = Q(verdict="unknown") | Q(pk__in=misjudged.exclude(page=None).values("page"))
    is_indexable = Q(verdict="indexable") | Q(is_unread, indexable_when_read=True)
    counts = {"all": Count("pk"), "checked": Count("checked_at"), "indexable": Count("checked_at", filter=is_indexable)}
    by_types = list(product.pages.current().values_list("schema_types").annotate(**counts))
    rows = [(types, pages, indexable) for types, _all, pages, indexable in by_types if pages]
    unchecked = sum(count - pages for _types, count, pages, _indexable in by_types)
    errors = site_errors(product).open_errors().count()
    if not rows:
        return {"pages": None, "unchecked": unchecked, "indexable": None, "rich_results": None, "errors": errors}
    marked_up: Counter[str | None] = Counter()
    for types, _pages, indexable in rows:
        marked_up.update(dict.fromkeys(map(rich_type, types.splitlines()), indexable))
    faulty = defaultdict(set)
    for page, path in rich_faults(product).filter(page__in=checked.filter(is_indexable)).values_list("page", "key"):
        faulty[rich_type(path)].add(page)
    return {
        "pages": sum(pages for _types, pages, _indexable in rows),
        "unchecked": unchecked,
        "indexable": sum(indexable for _types, _pages, indexable in rows),
        "rich_results": {name: [n, min(n, len(faulty[name]))] for name, n in marked_up.items() if name and n},
        "errors": errors,
    }


def rich_faults(product: Product) -> FindingQuerySet:
    states = (Finding.State.OPEN, Finding.State.ACCEPTED)
    return Finding.objects.filter(product=product, state__in=states, code__in=BARS_A_RICH_RESULT, false_alarm=False)


def rich_type(path: str) -> str | None:
    """Of a schema.org type, or of a path that starts with one."""
    kinds = lineage(path.partition(".")[0])
    return next((name for name in _RICH_TYPES if name in kinds and NOT_INHERITING.isdisjoint(kinds)), None)
