from argparse import ArgumentParser
from typing import Any

from knugi.management.commands import setup
from knugi.operations.serving import DEFAULT_BIND, serve


class Command(setup.Command):
    help = "Set up, then run the console and a background worker."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--bind",
            default=DEFAULT_BIND,
            metavar="HOST:PORT",
            help=f"where the console listens; default: {DEFAULT_BIND}",
        )
        parser.add_argument("--cron", action="store_true", help="also make the hourly pass, unless system cron does")

    def handle(self, **options: Any) -> None:
        super().handle(**options)
        serve(options["bind"], lambda address: self.tell(f"The console is at {address}"), cron=options["cron"])
