from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from knugi.management.base import KnugiCommand
from knugi.monthly_report.document import report


class Command(KnugiCommand):
    help = "Write a product's monthly report as one HTML file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")
        parser.add_argument("--month", metavar="YYYY-MM", help="in the product's time zone; last month by default")
        parser.add_argument(
            "--language", choices=dict(settings.LANGUAGES), default="en", help="of the report; default: en"
        )
        parser.add_argument("--output", "-o", required=True, metavar="PATH", help="a path, s3:// or sftp://")

    def handle(self, **options: Any) -> None:
        report(options["product"], options["month"], output=options["output"], language=options["language"])
        self.tell(f"The report was written to {options['output']}")
