from argparse import ArgumentParser
from typing import Any

from django.db.models import Case, When

from knugi import api
from knugi.management.base import KnugiCommand
from knugi.messages import Refusal
from knugi.models import Finding, Run, SystemStatus

_SEVERITIES = Finding.Severity.values


class Command(KnugiCommand):
    help = "Crawl a product or some of its pages now, whatever the schedule, the cap and today's results say."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")
        parser.add_argument("urls", metavar="URL", nargs="*")
        parser.add_argument("--interval", type=int, metavar="SECONDS", help="instead of the product's")
        parser.add_argument(
            "--fail-on",
            choices=_SEVERITIES,
            help="exit non-zero on an untried page, or on an open finding of this severity or a worse one",
        )

    def handle(self, **options: Any) -> None:
        run = api.crawl(options["product"], options["urls"] or None, interval=options["interval"])
        logged_already = SystemStatus.load().broker_trouble
        for line in run.lines.all():
            if line.message != logged_already:
                self.tell(line)
        self.stdout.write(f"{run.product}: crawled {run.done} ({run.broken} failed), {run.postponed} not tried")
        if options["fail_on"]:
            self._gate(run, _SEVERITIES[: _SEVERITIES.index(options["fail_on"]) + 1])

    def _gate(self, run: Run, severities: list[str]) -> None:
        findings = Finding.objects.filter(product=run.product, state=Finding.State.OPEN, severity__in=severities)
        gravity = Case(*(When(severity=name, then=rank) for rank, name in enumerate(_SEVERITIES)))
        for finding in findings.select_related("page").order_by("from_first_crawl", gravity, "id")[:50]:
            self.stdout.write(f"{finding.severity} {finding.code} {finding.url} {finding.detail}")
        if (count := findings.count()) or run.postponed:
            raise Refusal("Open findings: %(count)s. Pages not tried: %(untried)s.", count=count, untried=run.postponed)
