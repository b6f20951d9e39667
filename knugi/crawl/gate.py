"""Whether a crawl lets a pipeline go on."""

from django.db.models import Case, When

from knugi.messages import Message
from knugi.models import Finding, Run, Task

_LISTED = 50


class CrawlGate:
    """It fails on a page that was not tried, and on the product's open findings of this `level` or a worse one."""

    def __init__(self, run: Run, level: str) -> None:
        self._run = run
        grave = Finding.Severity.at_least(level)
        self._findings = Finding.objects.filter(product=run.product, state=Finding.State.OPEN, severity__in=grave)

    def lines(self) -> list[str]:
        gravity = Case(*(When(severity=name, then=rank) for rank, name in enumerate(Finding.Severity.values)))
        first = self._findings.select_related("page").order_by("from_first_crawl", gravity, "id")[:_LISTED]
        return [f"{finding.severity} {finding.code} {finding.url} {finding.detail}" for finding in first]

    def why_failing(self) -> Message | None:
        count, untried = self._findings.count(), self._run.postponed
        if count or untried:
            return Message("Open findings: %(count)s. Pages not tried: %(untried)s.", count=count, untried=untried)
        return None if self._run.state == Task.State.SUCCEEDED else Message("It was cancelled.")
