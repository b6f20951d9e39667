from argparse import ArgumentParser
from typing import Any, TextIO, cast

from knugi.crawl.summary import preview
from knugi.management.base import KnugiCommand
from knugi.workers.tick import make_pass, write_line


class Command(KnugiCommand):
    help = "Make one pass: crawl the products that are due today, up to the cap. Cron calls this every hour."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="print the plan and change nothing")

    def handle(self, **options: Any) -> None:
        log = cast(TextIO, self.stdout)
        if options["dry_run"]:
            for line in preview():
                write_line(log, line)
        else:
            make_pass(log)
