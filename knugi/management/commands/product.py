import json
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from typing import Any

from knugi.management.base import KnugiCommand, format_table
from knugi.models import Product
from knugi.products import SCHEDULE_FIELDS, add_product, change_product
from knugi.rendering.installation import what_to_install
from knugi.timing.days import format_days


def hours(text: str) -> tuple[int | None, int | None]:
    if text == "all":
        return None, None
    try:
        start, end = map(int, text.split("-"))
    except ValueError:
        raise ArgumentTypeError("write hours like 22-6, or all") from None
    return start, end


def names(text: str) -> list[str]:
    return text.replace(",", " ").split()


class Command(KnugiCommand):
    help = "Add a product, change one, or list them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("list").add_argument("--json", action="store_true")
        for action in ("add", "set"):
            sub = actions.add_parser(action, argument_default=SUPPRESS)
            sub.add_argument("product", metavar="NAME")
            sub.add_argument("--days", help="run days of the month: 1,15 or 1-7 or all or none")
            sub.add_argument("--interval", dest="interval_seconds", metavar="SECONDS", help="0 to 3600")
            sub.add_argument("--priority", metavar="N", help="-2 to 2; higher takes from the cap first")
            sub.add_argument("--timezone", metavar="TZ")
            sub.add_argument("--retry", dest="retries", metavar="N", help="0 to 10")
            sub.add_argument("--hours", type=hours, help="hours of the day to crawl in: 22-6, or all")
            sub.add_argument("--spot-checks", action=BooleanOptionalAction, help="look at a few pages every hour")
            sub.add_argument("--browser-check", action=BooleanOptionalAction, help="spot checks open pages in Chromium")
            sub.add_argument(
                "--ask-as-googlebot", action=BooleanOptionalAction, help="spot checks ask in that name too"
            )
            sub.add_argument("--discover", action=BooleanOptionalAction, help="also watch the pages that are linked")
            sub.add_argument("--client", metavar="NAME", help="whose site it is")
            switch = sub.add_mutually_exclusive_group()
            switch.add_argument("--enable", dest="enabled", action="store_true")
            switch.add_argument("--disable", dest="enabled", action="store_false")
            sub.add_argument("--address", metavar="URL", help="the site's address")
            sub.add_argument("--render", choices=Product.Render.values, help="run the pages' scripts in Chromium")
            sub.add_argument("--device", choices=Product.Device.values)
            sub.add_argument("--user-agent")
            sub.add_argument("--ignore-robots", action=BooleanOptionalAction)
            sub.add_argument("--check-links", choices=Product.CheckLinks.values, help="whose hosts to ask for links")
            sub.add_argument("--link-hosts", type=names, metavar="HOSTS", help="more own hosts: cdn.example.com,…")
            sub.add_argument("--incremental", action=BooleanOptionalAction)
            sub.add_argument("--recheck-days", metavar="N", help="with --incremental: 1 to 365")

    def handle(self, **options: Any) -> None:
        if options["action"] == "list":
            return self._list(options["json"])
        if "hours" in options:
            options["hours_from"], options["hours_until"] = options["hours"]
        fields = {*SCHEDULE_FIELDS, *(field.name for field in Product._meta.fields)}
        values = {name: value for name, value in options.items() if name in fields}
        if options["action"] == "add":
            product = add_product(options["product"], **values)
        else:
            product = Product.objects.find(options["product"])
            if note := change_product(product, **values):
                self.tell(note)
        if product.render != Product.Render.OFF and (advice := what_to_install()):
            self.tell(advice)
        return self.tell(f"Saved {product.name} (id {product.pk}).")

    def _list(self, as_json: bool) -> None:
        products = Product.objects.kept().select_related("schedule").order_by("id")
        rows = [
            {
                "id": product.pk,
                "name": product.name,
                "pages": product.pages.current().count(),
                "enabled": product.schedule.enabled,
                "days": product.schedule.days if as_json else format_days(product.schedule.days),
                "interval": product.schedule.interval_seconds,
                "priority": product.schedule.priority,
                "retry": product.schedule.retries,
                "timezone": product.schedule.timezone,
                "last_triggered_date": product.schedule.last_triggered_date,
            }
            for product in products
        ]
        self.stdout.write(json.dumps(rows, ensure_ascii=False, default=str) if as_json else format_table(rows))
