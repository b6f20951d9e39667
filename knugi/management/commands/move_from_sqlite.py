from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from knugi.management.base import KnugiCommand
from knugi.operations.moving import move_from_sqlite


class Command(KnugiCommand):
    help = "Copy everything from an SQLite database into the empty PostgreSQL database of KNUGI_DATABASE_URL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="FILE", help="the database or a backup of it; it is only read")

    def handle(self, **options: Any) -> None:
        counts = move_from_sqlite(options["path"])
        self.tell(f"Copied {sum(counts.values())} rows in {len(counts)} tables.")
