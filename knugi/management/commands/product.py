import json
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from typing import Any

from django.utils import timezone

from knugi.forecast.forecasting import make_forecast
from knugi.management.base import KnugiCommand, format_table
from knugi.messages import Refusal
from knugi.models import Product, Task
from knugi.net.urls import readable
from knugi.onboarding.importing import import_products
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


def _switches(product: Product, as_json: bool) -> dict[str, Any]:
    """A table names those that are on and at work: the browser check and Googlebot are parts of spot checks."""
    schedule = product.schedule
    of_spot_checks = {"browser_check": schedule.browser_check, "ask_as_googlebot": schedule.ask_as_googlebot}
    switches = {
        "spot_checks": schedule.spot_checks,
        **(of_spot_checks if as_json or schedule.spot_checks else {}),
        "discover": product.discover,
        "incremental": product.incremental,
        "ignore_robots": product.ignore_robots,
    }
    if as_json:
        return switches | {"render": product.render, "in_first_crawl": schedule.in_first_crawl}
    switches[f"render={product.render}"] = product.render != Product.Render.OFF
    return {"switched_on": ",".join(name.replace("_", "-") for name, is_on in switches.items() if is_on)}


class Command(KnugiCommand):
    help = "Add a product, import a list of sites, change a product, or list them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        listing = actions.add_parser("list")
        listing.add_argument("--json", action="store_true", help="print one array, with an object for each product")
        listing.add_argument("--client", metavar="NAME", help="only the products of this client")
        for action in ("add", "import", "set"):
            sub = actions.add_parser(action, argument_default=SUPPRESS)
            if action == "import":
                sub.add_argument("file", metavar="FILE", help="text, CSV or xlsx: URL, and Name, Client and Run days")
                sub.add_argument(
                    "--encoding", default="", metavar="NAME", help="such as Shift_JIS, if the guess is wrong"
                )
                sub.add_argument("--dry-run", action="store_true", default=False, help="show what would be added")
            else:
                sub.add_argument("product", metavar="NAME", help="the product's name; for set, also its id")
                sub.add_argument("--address", metavar="URL", help="the site's address")
            sub.add_argument("--days", help="run days of the month: 1,15 or 1-7 or all or none")
            sub.add_argument("--interval", dest="interval_seconds", metavar="SECONDS", help="between pages: 0 to 3600")
            sub.add_argument("--priority", metavar="N", help="-2 to 2; higher takes from the cap first")
            sub.add_argument("--timezone", metavar="TZ", help="of its run days and hours, such as Asia/Tokyo")
            sub.add_argument("--retry", dest="retries", metavar="N", help="tries after a passing failure: 0 to 10")
            sub.add_argument("--hours", type=hours, help="hours of the day to crawl in: 22-6, or all")
            sub.add_argument("--spot-checks", action=BooleanOptionalAction, help="look at a few pages every hour")
            sub.add_argument("--browser-check", action=BooleanOptionalAction, help="spot checks open pages in Chromium")
            sub.add_argument(
                "--ask-as-googlebot", action=BooleanOptionalAction, help="spot checks ask in that name too"
            )
            sub.add_argument("--discover", action=BooleanOptionalAction, help="also watch the pages that are linked")
            sub.add_argument("--client", metavar="NAME", help="whose site it is")
            switch = sub.add_mutually_exclusive_group()
            switch.add_argument("--enable", dest="enabled", action="store_true", help="switch automatic runs on")
            switch.add_argument("--disable", dest="enabled", action="store_false", help="switch automatic runs off")
            sub.add_argument("--render", choices=Product.Render.values, help="run the pages' scripts in Chromium")
            sub.add_argument("--device", choices=Product.Device.values, help="what Knugi visits the site as")
            sub.add_argument("--user-agent", metavar="TEXT", help="in place of Knugi's own")
            sub.add_argument("--ignore-robots", action=BooleanOptionalAction, help="crawl what robots.txt blocks")
            sub.add_argument("--check-links", choices=Product.CheckLinks.values, help="whose hosts to ask for links")
            sub.add_argument("--link-hosts", type=names, metavar="HOSTS", help="more own hosts: cdn.example.com,…")
            sub.add_argument("--incremental", action=BooleanOptionalAction, help="skip pages with an old lastmod")
            sub.add_argument("--recheck-days", metavar="N", help="with --incremental: 1 to 365")

    def handle(self, **options: Any) -> None:
        if options["action"] == "list":
            return self._list(options["json"], options["client"])
        if "hours" in options:
            options["hours_from"], options["hours_until"] = options["hours"]
        fields = {*SCHEDULE_FIELDS, *(field.name for field in Product._meta.fields)}
        values = {name: value for name, value in options.items() if name in fields}
        if options["action"] == "import":
            return self._import(options["file"], options["encoding"], options["dry_run"], values)
        if options["action"] == "add":
            product = add_product(options["product"], **values)
        else:
            product = Product.objects.find(options["product"])
            if note := change_product(product, **values):
                self.tell(note)
        if product.render != Product.Render.OFF and (advice := what_to_install()):
            self.tell(advice)
        return self.tell(f"Saved {product.name} (id {product.pk}).")

    def _import(self, file: str, encoding: str, dry_run: bool, values: dict[str, Any]) -> None:
        done = import_products(file, encoding=encoding, dry_run=dry_run, **values)
        rows = [
            {
                "name": site.product.name,
                "address": readable(site.address),
                "client": site.product.client,
                "days": format_days(site.product.schedule.days),
            }
            | ({} if dry_run else {"pages": site.product.pages.current().count()})
            for site in done.new
        ]
        if rows:
            self.stdout.write(format_table(rows))
        for bad in done.rejected:
            self.tell(f"Line {bad.line} ({bad.text}) is left out. {bad.reason}")
        for row, name in done.known:
            self.tell(f"Line {row.line}: {name} already watches {row.address}")
        for site in done.new:
            if site.reading and site.reading.state != Task.State.SUCCEEDED:
                self.tell(f"{site.product}: {site.reading.why_unsuccessful} Later passes try again.")
        if not (done.new or done.known):
            raise Refusal("No row of the list can be added.")
        verb = "Would add" if dry_run else "Added"
        self.tell(f"{verb}: {len(done.new)}. Already watched: {len(done.known)}. Left out: {len(done.rejected)}.")
        if done.new and not dry_run:
            self._tell_outlook(values)

    def _tell_outlook(self, values: dict[str, Any]) -> None:
        if values.get("render", Product.Render.OFF) != Product.Render.OFF and (advice := what_to_install()):
            self.tell(advice)
        forecast = make_forecast(timezone.now())
        if (forecast.short or forecast.leans_on_today) and forecast.advice:
            self.tell(f"{forecast.verdict} {forecast.advice}")

    def _list(self, as_json: bool, client: str | None) -> None:
        products = Product.objects.kept().select_related("schedule").order_by("id")
        if client is not None:
            products = products.filter(client=client)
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
                "client": product.client or None,
            }
            | _switches(product, as_json)
            for product in products
        ]
        self.stdout.write(json.dumps(rows, ensure_ascii=False, default=str) if as_json else format_table(rows))
