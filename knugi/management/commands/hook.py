from argparse import ArgumentParser
from typing import Any

from knugi.crawl.deploy_hook import hook_url, issue_token, revoke_token
from knugi.management.base import KnugiCommand
from knugi.models import Product


class Command(KnugiCommand):
    help = "Print a new token for a product's deploy hook, in place of any earlier one, or revoke it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["create", "revoke"], help="what to do with the token")
        parser.add_argument("product", metavar="PRODUCT", help="a name or an id")

    def handle(self, **options: Any) -> None:
        product = Product.objects.find(options["product"])
        if options["action"] == "create":
            self.stdout.write(issue_token(product))
            self.tell(f"The token is shown only now. POST to {hook_url(product)} with Authorization: Bearer TOKEN")
        else:
            self.tell("The token is revoked." if revoke_token(product) else f"{product.name} has no token.")
