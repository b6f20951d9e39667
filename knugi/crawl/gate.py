"""Whether the crawl after a deploy, with its browser check and that of the kept redirect map, lets a pipeline go on."""

from django.db.models import Case, Q, When

from knugi.audit.codes import About, codes_about, codes_where
from knugi.audit.codes.search_console import SEARCH_CONSOLE
from knugi.messages import Message
from knugi.models import Finding, Run, Task
from knugi.models.fields import say
from knugi.models.pages import Outcome
from knugi.redirects.maps import deploy_checks

_LISTED = 50
_UNSEEN = codes_where(lambda code: code.unseen)


class CrawlGate:
    """It fails on the product's open findings of this `level` or a worse one, and on whatever could not be seen."""

    def __init__(self, run: Run, level: str) -> None:
        self._run = run
        # A later deploy's check takes the place of this one's.
        self._map_check = deploy_checks(run.product).filter(pk__gt=run.pk).order_by("pk").last()
        later = run.product.tasks.filter(pk__gt=run.pk)
        self._browser_check = later.filter(kind=Task.Kind.BROWSER, options__run=run.pk).last()
        self._tasks = [run, *filter(None, [self._map_check, self._browser_check])]
        failing = Q(severity__in=Finding.Severity.at_least(level)) | Q(code__in=_UNSEEN)
        found = Finding.objects.filter(failing, product=run.product, state=Finding.State.OPEN)
        # What Google says is of an earlier release, and must not hold back the one that mends it.
        self._findings = found.exclude(code__in=codes_about(About.GOOGLE).union(SEARCH_CONSOLE))

    @property
    def is_pending(self) -> bool:
        return any(task.is_live for task in self._tasks)

    def lines(self) -> list[str]:
        """The findings, and what the crawl and the check left out."""
        gravity = Case(*(When(severity=name, then=rank) for rank, name in enumerate(Finding.Severity.values)))
        first = self._findings.select_related("page").order_by("from_first_crawl", gravity, "id")[:_LISTED]
        found = [f"{finding.severity} {finding.code} {finding.url} {finding.detail}" for finding in first]
        return found + [say(note) for task in self._tasks for note in task.notes]

    def why_failing(self) -> Message | None:
        count, untried = self._findings.count(), self._run.postponed
        if count or untried:
            return Message("Open findings: %(count)s. Pages not tried: %(untried)s.", count=count, untried=untried)
        # To accept a firewall's finding quiets the inbox, and shows no page.
        if challenged := self._run.results.filter(outcome=Outcome.CHALLENGED).count():
            return Message("Pages behind a firewall’s challenge: %(count)s.", count=challenged)
        if self._run.state != Task.State.SUCCEEDED:
            return self._run.why_unsuccessful
        if check := self._browser_check:  # on a machine without a browser it succeeds, and its note says so
            if check.state != Task.State.SUCCEEDED:
                return Message("The browser check was not made. %(reason)s", reason=check.why_unsuccessful)
            if count := check.output.get("unseen", 0):
                return Message("Pages that could not be checked in the browser: %(count)s.", count=count)
        if check := self._map_check:
            if check.state != Task.State.SUCCEEDED:
                return Message("The redirect map was not checked. %(reason)s", reason=check.why_unsuccessful)
            if count := check.output.get("unseen", 0):
                return Message("Rows of the redirect map that could not be checked: %(count)s.", count=count)
        return None
