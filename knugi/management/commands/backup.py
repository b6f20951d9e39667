from argparse import ArgumentParser
from typing import Any

from knugi.management.base import KnugiCommand
from knugi.operations.backup import back_up


class Command(KnugiCommand):
    help = "Write a consistent copy of the SQLite database, even while Knugi works, and print its path."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path", nargs="?", metavar="PATH", help="a file or a folder; default: backups/ in the data folder"
        )

    def handle(self, **options: Any) -> None:
        self.stdout.write(str(back_up(options["path"])))
