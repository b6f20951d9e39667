import json
from argparse import ArgumentParser
from typing import Any

from knugi import api
from knugi.comparisons.outcome import summary
from knugi.management.base import KnugiCommand
from knugi.messages import Refusal
from knugi.models import Finding


class Command(KnugiCommand):
    help = "Fetch the same pages from a staging address and from production, and say what would break at launch."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")
        parser.add_argument("address", metavar="ADDRESS", help="of the staging or preview site")
        parser.add_argument("--limit", type=int, metavar="N", help="take N pages in place of the sample; 0 takes all")
        parser.add_argument("--ignore-robots", action="store_true", help="ignore staging's robots.txt")
        parser.add_argument(
            "--fail-on",
            choices=Finding.Severity.values,
            help="exit non-zero on a page that could not be compared, or on a break of this severity or a worse one",
        )
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def handle(self, **options: Any) -> None:
        how = {name: options[name] for name in ("limit", "ignore_robots")}
        outcome, level = api.compare(options["product"], options["address"], **how), options["fail_on"]
        if options["json"]:
            self.stdout.write(json.dumps(outcome.as_json(level or "error"), ensure_ascii=False))
        else:
            self.stdout.write(summary(outcome))
        if reason := outcome.why_failing(level) if level else outcome.error:
            raise Refusal("%(reason)s", reason=reason)
