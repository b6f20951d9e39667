import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from knugi.management.base import KnugiCommand
from knugi.models import Product
from knugi.sources.formats import Listed, read_document
from knugi.sources.pages import add_pages


class Command(KnugiCommand):
    help = "Add the URLs of a file to a product."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")
        parser.add_argument("source", metavar="SOURCE", help="a file, or - for standard input")

    def handle(self, **options: Any) -> None:
        product, source = Product.objects.find(options["product"]), options["source"]
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
        urls = [entry.url for entry in read_document(data) if isinstance(entry, Listed)]
        self.tell(f"Added: {add_pages(product, urls)}")
