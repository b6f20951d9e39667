import json
from argparse import ArgumentParser
from datetime import datetime
from typing import Any

from django.conf import settings
from django.utils import timezone

from knugi.management.base import KnugiCommand, format_table
from knugi.web_api.tokens import create_token, list_tokens, revoke_tokens


class Command(KnugiCommand):
    help = "Create, list or revoke a user's tokens for the read API."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="print a new token")
        listing = actions.add_parser("list", help="list the tokens, without their secrets")
        revoke = actions.add_parser("revoke", help="revoke one token, or all of the user's")
        for action in (create, listing, revoke):
            action.add_argument("user", metavar="USER", help="a username")
        create.add_argument("--name", default="", help="what it is for")
        listing.add_argument("--json", action="store_true", help="print one array, with an object for each token")
        revoke.add_argument("id", metavar="ID", type=int, nargs="?", help="as listed; without it, all")

    def handle(self, *, action: str, user: str, **options: Any) -> None:
        if action == "create":
            self.stdout.write(create_token(user, options["name"]))
            self.tell(f"The token is shown only now. Send it to {settings.CONSOLE_URL}/api/v1/ as a bearer token.")
        elif action == "list":
            rows = [
                {
                    "id": each.pk,
                    "name": each.name,
                    "created_at": _local(each.created_at),
                    "last_used_at": _local(each.last_used_at),
                }
                for each in list_tokens(user)
            ]
            self.stdout.write(json.dumps(rows, ensure_ascii=False) if options["json"] else format_table(rows))
        else:
            self.tell(f"Tokens revoked: {revoke_tokens(user, options['id'])}.")


def _local(moment: datetime | None) -> str | None:
    return timezone.localtime(moment).isoformat(timespec="seconds") if moment else None
