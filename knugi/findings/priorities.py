"""What a user says about how grave findings are: key pages, and a product’s own severity for a code."""

from collections import defaultdict
from collections.abc import Iterable

from knugi.audit.codes import CODES
from knugi.db.bulk import batched
from knugi.db.locking import exclusive
from knugi.findings.severity import reassess
from knugi.history import record, record_pages, values_of
from knugi.messages import Message, Refusal
from knugi.models import CodeSeverity, Finding, Page, Product


def set_key_pages(page_ids: Iterable[int], *, marked: bool) -> int:
    """Returns how many pages this changed."""
    changed: dict[int, list[str]] = defaultdict(list)
    for ids in batched(page_ids):
        with exclusive():
            pages = Page.objects.filter(pk__in=ids).exclude(marked_as_key=marked)
            for product_id, url in pages.order_by("id").values_list("product", "url"):
                changed[product_id].append(url)
            pages.update(marked_as_key=marked)
            reassess(Finding.objects.filter(page__in=ids))
    with exclusive():
        for product in Product.objects.kept().filter(pk__in=changed):
            urls = changed[product.pk]
            if marked:
                action = Message("Marked key pages: %(count)s", count=len(urls))
            else:
                action = Message("Unmarked key pages: %(count)s", count=len(urls))
            record_pages(product, action, urls, len(urls), deleted=not marked)
    return sum(map(len, changed.values()))


def set_code_severity(product: Product, code: str, severity: str | None) -> None:
    """With None, the code's severity follows its page and its reach again."""
    if code not in CODES:
        raise Refusal("“%(code)s” is not the code of a finding.", code=code)
    if severity not in (None, *Finding.Severity.values):
        raise Refusal("A severity is error, warning or notice.")
    with exclusive():
        chosen = product.code_severities.filter(code=code).first() or CodeSeverity(product=product, code=code)
        before = values_of(chosen, ["severity"])
        chosen.severity = severity or ""
        record(product, Message("Changed the severity of %(code)s", code=code), before, values_of(chosen, ["severity"]))
        if severity:
            chosen.save()
        elif chosen.pk:
            chosen.delete()
    reassess(product.findings.filter(code=code))
