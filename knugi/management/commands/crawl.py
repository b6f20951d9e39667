from argparse import ArgumentParser
from typing import Any

from knugi import api
from knugi.crawl.gate import CrawlGate
from knugi.management.base import KnugiCommand
from knugi.messages import Refusal
from knugi.models import Finding, SystemStatus
from knugi.redirects.maps import check_after_deploy
from knugi.rendering.installation import has_browser_check
from knugi.rendering.visiting import start_browser_check
from knugi.workers.foreground import run_now


class Command(KnugiCommand):
    help = "Crawl a product or some of its pages now, whatever the schedule, the cap and today's results say."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")
        parser.add_argument("urls", metavar="URL", nargs="*", help="only these of its pages")
        parser.add_argument("--interval", type=int, metavar="SECONDS", help="instead of the product's")
        parser.add_argument(
            "--fail-on",
            choices=Finding.Severity.values,
            help="exit non-zero on what could not be seen, or on an open finding of this severity or a worse one",
        )

    def handle(self, **options: Any) -> None:
        run = api.crawl(options["product"], options["urls"] or None, interval=options["interval"])
        logged_already = SystemStatus.load().broker_trouble
        for line in run.lines.all():
            if line.message != logged_already:
                self.tell(line)
        self.stdout.write(f"{run.product}: crawled {run.done} ({run.broken} failed), {run.postponed} not tried")
        if options["fail_on"]:
            if run.product.redirect_maps.filter(is_kept=True).exists():
                run_now(lambda: check_after_deploy(run.product, names_pages=bool(options["urls"])))
            if has_browser_check(run.product):
                run_now(lambda: start_browser_check(run) or run)
            gate = CrawlGate(run, options["fail_on"])
            for text in gate.lines():
                self.stdout.write(text)
            if reason := gate.why_failing():
                raise Refusal("%(reason)s", reason=reason)
