import json
from argparse import ArgumentParser
from datetime import datetime
from typing import Any

from knugi import api
from knugi.management.base import KnugiCommand
from knugi.messages import Refusal
from knugi.models import Finding, Product
from knugi.net.urls import readable
from knugi.redirects.outcome import MapOutcome
from knugi.redirects.scheduling import why_unwatched

_SHOWN_ROWS = 50


class Command(KnugiCommand):
    help = "Check that each old address of a redirect map is one permanent hop to a target that can be indexed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")
        # With nargs="?", argparse would not find a FILE that comes after an option.
        parser.add_argument("file", metavar="FILE", help="old and new addresses as text, CSV or xlsx").required = False
        parser.add_argument("--keep", action="store_true", help="check it again on run days, and alert when rows break")
        parser.add_argument("--drop", action="store_true", help="stop checking the kept map")
        parser.add_argument("--encoding", default="", metavar="NAME", help="such as Shift_JIS, if the guess is wrong")
        parser.add_argument(
            "--fail-on",
            choices=Finding.Severity.values,
            help="exit non-zero on a row that could not be checked, or on a fault of this severity or a worse one",
        )
        parser.add_argument("--json", action="store_true", help="print every row as JSON")

    def handle(self, **options: Any) -> None:
        if options["drop"] == (options["file"] is not None):
            raise Refusal("Give either a FILE or --drop.")
        if options["drop"]:
            api.drop_redirects(options["product"])
            return
        outcome = api.redirects(options["product"], options["file"], keep=options["keep"], encoding=options["encoding"])
        if options["json"]:
            rows = [row.as_exported() for row in outcome.rows.iterator()]
            self.stdout.write(json.dumps(rows, ensure_ascii=False, default=datetime.isoformat))
        else:
            self._show(outcome)
        if options["keep"] and (warning := why_unwatched(Product.objects.find(options["product"]))):
            self.tell(warning)
        if options["fail_on"] and (count := outcome.failing(options["fail_on"])):
            raise Refusal("Rows that are wrong or could not be checked: %(count)s.", count=count)

    def _show(self, outcome: MapOutcome) -> None:
        for fault in outcome.faults:
            self.stdout.write(f"{fault.severity} {fault.code}: {fault.title} ({fault.size})")
            for row in fault.rows[:_SHOWN_ROWS]:
                self.stdout.write(f"  line {row.line}: {readable(row.old)} {row.detail}")
            if fault.size > _SHOWN_ROWS:
                self.stdout.write(f"  and {fault.size - _SHOWN_ROWS} more, which --json lists")
        self.stdout.write(f"{outcome.ok} of {outcome.ok + outcome.faulty + outcome.waiting} rows are right")
