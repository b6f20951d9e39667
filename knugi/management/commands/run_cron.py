from argparse import ArgumentParser
from typing import Any, TextIO, cast

from django.utils import timezone

from knugi.jobs.firing import due_jobs
from knugi.management.base import KnugiCommand
from knugi.passes.summary import preview
from knugi.workers.cron_pass import make_pass, tick_jobs, write_line


class Command(KnugiCommand):
    help = "Make one pass: fire the jobs and crawl the products that are due, up to the cap. Cron calls it every hour."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="print the plan and change nothing")
        parser.add_argument("--jobs-only", action="store_true", help="only fire jobs; for a line that runs each minute")

    def handle(self, **options: Any) -> None:
        log = cast(TextIO, self.stdout)
        if options["dry_run"]:
            now = timezone.now()
            for job in due_jobs(now, horizon=now):
                write_line(log, f"Job {job.name}: would fire")
            for line in [] if options["jobs_only"] else preview():
                write_line(log, line)
        elif options["jobs_only"]:
            tick_jobs(log)
        else:
            make_pass(log)
