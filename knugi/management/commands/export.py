import io
from argparse import ArgumentParser
from typing import Any

from knugi.exports.exporting import EXPORTS, export_table
from knugi.exports.writers import FORMATS
from knugi.management.base import KnugiCommand
from knugi.messages import Refusal


class Command(KnugiCommand):
    help = "Write a table as CSV, xlsx or JSON Lines, oldest row first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("table", choices=EXPORTS, help="what to export")
        parser.add_argument("--product", metavar="PRODUCT", help="a name or an id; all by default")
        parser.add_argument("--format", choices=FORMATS, help="by default that of the file's ending, or csv")
        parser.add_argument(
            "--output", "-o", default="-", metavar="PATH", help="a path, s3:// or sftp://; standard output by default"
        )
        parser.add_argument("--since", metavar="TIME", help="from then on: 2026-04-01, '2026-04-01 09:30', today")
        parser.add_argument("--until", metavar="TIME", help="before then; a date means the start of that day")

    def handle(self, **options: Any) -> None:
        table, output = options["table"], options["output"]
        choice = {name: options[name] for name in ("product", "format", "since", "until")}
        if output != "-":
            return self.tell(f"Rows written to {output}: {export_table(table, output, **choice)}")
        if options["format"] in ("xlsx", "jsonl.gz") and self.stdout.isatty():
            raise Refusal("This format is not text. Name a file with --output.")
        if not hasattr(self.stdout, "buffer"):  # call_command was given a stream of text
            export_table(table, content := io.BytesIO(), **choice)
            return self.stdout.write(content.getvalue().decode(), ending="")
        export_table(table, self.stdout.buffer, **choice)
        return None
