"""How grave a finding is: by its code, by what the product says of that code, and by its page."""

from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from knugi.audit.codes import CODES
from knugi.db.bulk import batched, update_rows
from knugi.db.locking import exclusive
from knugi.models import CodeSeverity, Finding, Page
from knugi.models.findings import Alerting

ERROR, WARNING = Finding.Severity.ERROR, Finding.Severity.WARNING


def assign_severity(findings: Sequence[Finding]) -> None:
    """Set each one's severity, without saving it."""
    chosen = CodeSeverity.objects.filter(product__in={finding.product_id for finding in findings})
    severities = {(each.product_id, each.code): each.severity for each in chosen}
    key_pages = _key_pages(finding.page_id for finding in findings if finding.page_id and _may_be_raised(finding))
    for finding in findings:
        finding.severity = severity_of(
            finding.code,
            widespread=finding.widespread,
            on_key_page=finding.page_id in key_pages and _may_be_raised(finding),
            chosen=severities.get((finding.product_id, finding.code)),
        )


def severity_of(code: str, *, widespread: bool, on_key_page: bool, chosen: str | None) -> str:
    """`on_key_page` says that it is a regression there. `chosen` is the product's own severity for the code."""
    usual = CODES[code].severity
    return chosen or (ERROR.value if widespread or (on_key_page and usual == WARNING) else usual)


def reassess(findings: QuerySet[Finding]) -> None:
    """After a user has changed what decides it. They have the findings before them, so none becomes news."""
    for ids in batched(list(findings.filter(resolved_at=None).values_list("pk", flat=True))):
        with exclusive():
            batch = list(Finding.objects.filter(pk__in=ids))
            were_errors = {finding.pk for finding in batch if finding.severity == ERROR}
            assign_severity(batch)
            for finding in batch:
                if finding.severity == ERROR and finding.pk not in were_errors and finding.alerting == Alerting.UNTOLD:
                    finding.alerting = Alerting.KNOWN
            update_rows(batch, ["severity", "alerting"])


def is_harmless_move(code: str, values: dict[str, str]) -> bool:
    """A page that has only gained https, www or a final slash."""
    return code == "became_redirect" and values.get("towards") == ""


def _may_be_raised(finding: Finding) -> bool:
    is_regression = finding.last_good_at and not is_harmless_move(finding.code, finding.values)
    return bool(is_regression) and CODES[finding.code].severity == WARNING


def _key_pages(page_ids: Iterable[int]) -> set[int]:
    pages = Page.objects.select_related("product").only("url", "marked_as_key", "product__address")
    return {page.pk for ids in batched(set(page_ids)) for page in pages.filter(pk__in=ids) if page.is_key}
