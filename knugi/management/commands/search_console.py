from argparse import ArgumentParser
from typing import Any

from knugi import api
from knugi.management.base import KnugiCommand


class Command(KnugiCommand):
    help = "Give a product Search Console's figures, from a download or each day with a service account's key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")
        # With nargs="?", argparse would not find a FILE that comes after an option.
        parser.add_argument("file", metavar="FILE", help="the Performance report as zip, xlsx or CSV").required = False
        parser.add_argument("--key", metavar="FILE", help="a service account's JSON key; the access is tested at once")
        parser.add_argument(
            "--property", default="", metavar="NAME", help="such as sc-domain:example.com, if it is not the one found"
        )
        parser.add_argument("--disconnect", action="store_true", help="delete the product's key; the figures stay")

    def handle(self, **options: Any) -> None:
        how = {name: options[name] for name in ("key", "property", "disconnect")}
        self.stdout.write(api.search_console(options["product"], options["file"], **how))
