import json
from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from knugi.forecast.forecasting import make_forecast
from knugi.forecast.outlooks import Forecast, Outlook
from knugi.management.base import KnugiCommand, format_table


class Command(KnugiCommand):
    help = "Simulate the coming month: when each product finishes, what is left, and which cap or days would do."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--cap", type=int, metavar="N", help="try this cap instead of the saved one; 0 is none")
        parser.add_argument("--json", action="store_true", help="print one array, with an object for each product")

    def handle(self, **options: Any) -> None:
        forecast = make_forecast(timezone.now(), options["cap"])
        if options["json"]:
            rows = [_row(forecast, outlook) for outlook in forecast.outlooks]
            self.stdout.write(json.dumps(rows, ensure_ascii=False, default=lambda moment: moment.isoformat()))
            return
        days = [
            {"date": day.date, "pages": day.pages, "capacity": day.capacity, "left": day.left}
            for day in forecast.calendar
            if day.pages or day.left
        ]
        if days:
            self.stdout.write(f"{format_table(days)}\n\n")
        for outlook in forecast.outlooks:
            self.stdout.write(" ".join(map(str, [f"{outlook.product}:", outlook.summary, *outlook.notes])))
        self.stdout.write(f"Cap {forecast.cap or 'none'}: {forecast.verdict}")
        if forecast.advice:
            self.stdout.write(str(forecast.advice))


def _row(forecast: Forecast, outlook: Outlook) -> dict[str, Any]:
    return {
        "product": outlook.product.name,
        "state": outlook.state,
        "pages": outlook.pages,
        "passes": outlook.passes,
        "finishes_at": outlook.finishes_at,
        "left": outlook.left,
        "taken_by": [{"product": product.name, "pages": pages} for product, pages in outlook.takers],
        "empty_days": outlook.empty_days,
        "better_days": outlook.better_days,
        "cap": forecast.cap,
        "smallest_cap": None if outlook.beyond_any_cap else forecast.smallest_cap,
        "until": forecast.until,
    }
