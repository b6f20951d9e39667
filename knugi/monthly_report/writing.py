"""Writing a report to a file, for the command and the shell."""

from pathlib import Path

from django.conf import settings
from django.utils import timezone

from knugi.models import Product
from knugi.monthly_report.document import make_report
from knugi.monthly_report.months import month_before, parse_month
from knugi.storage import open_for_writing


def report(product: Product | str | int, month: str | None = None, *, output: str | Path, language: str = "en") -> None:
    """Write the report of a month, such as "2026-04", or else of the last full one."""
    found = Product.objects.find(product)
    first_day = month_before(found.schedule.today(timezone.now())) if month is None else parse_month(month)
    document = make_report(found, first_day, language)
    with open_for_writing(str(output), settings.DATA_DIR) as file:
        file.write(document.html.encode())
