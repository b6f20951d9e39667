"""How grave a finding is: by its code, by what the product says of that code, and by its page."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from django.db.models import QuerySet

from knugi.audit import Problem
from knugi.audit.codes import CODES, About, Harm
from knugi.db.bulk import batched, update_rows
from knugi.db.locking import exclusive
from knugi.findings.incidents.recording import recording_incidents
from knugi.models import CodeSeverity, Finding, Page, Product
from knugi.models.findings import Alerting
from knugi.net.urls import is_front_page

ERROR, WARNING = Finding.Severity.ERROR, Finding.Severity.WARNING


class Severities:
    """The real severity of one product's problems, which is known before they are confirmed or stored."""

    def __init__(self, product: Product | int) -> None:
        self._product = product

    @cached_property
    def chosen(self) -> dict[str, str]:
        """The product's own severities, by code."""
        return dict(CodeSeverity.objects.filter(product=self._product).values_list("code", "severity"))

    def of(self, problem: Problem, *, widespread: bool = False, on_key_page: bool = False) -> str:
        """`on_key_page` says that it is a regression there."""
        is_raised = (
            widespread or CODES[problem.code].is_grave(problem.values) or (on_key_page and may_be_raised(problem))
        )
        return self.chosen.get(problem.code) or (ERROR.value if is_raised else CODES[problem.code].severity)


def assign_severity(findings: Sequence[Finding]) -> None:
    """Set each one's severity, without saving it."""
    severities = {product: Severities(product) for product in {finding.product_id for finding in findings}}
    regressions = (each for each in findings if each.last_good_at and may_be_raised(each.problem))
    pages = _pages(each.page_id for each in regressions if each.page_id)
    for finding in findings:
        page = pages.get(finding.page_id) if finding.last_good_at else None
        on_key_page = bool(page and counts_as_key(page, finding.problem))
        finding.severity = severities[finding.product_id].of(
            finding.problem, widespread=finding.widespread, on_key_page=on_key_page
        )


def reassess(findings: QuerySet[Finding]) -> None:
    """After a user has changed what decides it. They have the findings before them, so none becomes news."""
    with recording_incidents(findings):
        for ids in batched(list(findings.filter(resolved_at=None).values_list("pk", flat=True))):
            with exclusive():
                batch = list(Finding.objects.filter(pk__in=ids))
                were_errors = {finding.pk for finding in batch if finding.severity == ERROR}
                assign_severity(batch)
                for finding in batch:
                    is_raised = finding.severity == ERROR and finding.pk not in were_errors
                    if is_raised and finding.alerting == Alerting.UNTOLD:
                        finding.alerting = Alerting.KNOWN
                update_rows(batch, ["severity", "alerting"])


def may_be_raised(problem: Problem) -> bool:
    """Whether it is an error as a regression on a key page."""
    code = CODES[problem.code]
    return code.severity == WARNING and not (code.is_harmless(problem.values) or code.is_doubtful(problem.values))


def counts_as_key(page: Page, problem: Problem) -> bool:
    """Whether this regression is weighed as one on a key page.

    Clicks make it so for the few pages that bring the most, and wherever a much visited page is hidden from search.
    A permanent redirect keeps a page's visitors, unless it leads to the front page, which Google takes for a deletion.
    """
    if page.marked_as_key or page.is_front_page:
        return True
    if problem.code == "became_redirect" and page.much_visited:
        is_permanent = problem.values["status"] in (301, 308)
        return not is_permanent or is_front_page(problem.values["url"], page.product.address)
    code = CODES[problem.code]
    return page.key_by_clicks or (page.much_visited and code.about == About.INDEXING and code.harm == Harm.PAGE)


def _pages(page_ids: Iterable[int]) -> dict[int | None, Page]:
    pages = Page.objects.select_related("product")
    pages = pages.only("url", "marked_as_key", "key_by_clicks", "much_visited", "product__address")
    return {page.pk: page for ids in batched(set(page_ids)) for page in pages.filter(pk__in=ids)}
