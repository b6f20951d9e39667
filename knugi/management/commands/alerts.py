import json
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from knugi.alerts.channels import add_channel, find_channel, remove_channel, send_test
from knugi.management.base import KnugiCommand
from knugi.management.tables import format_table
from knugi.models.alerts import Channel


class Command(KnugiCommand):
    help = "Add, list, test or remove the channels that alerts go to."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add")
        add.add_argument("kind", choices=Channel.Kind.values)
        add.add_argument("target", metavar="DESTINATION", help="e-mail addresses with commas between them, or a URL")
        scope = add.add_mutually_exclusive_group(required=True)
        scope.add_argument("--product", help="a name or an id")
        scope.add_argument("--all", action="store_true", help="every product, and the work that belongs to none")
        add.add_argument("--language", choices=dict(settings.LANGUAGES), default="en")
        actions.add_parser("list").add_argument("--json", action="store_true")
        for action in ("test", "remove"):
            actions.add_parser(action).add_argument("id", type=int, metavar="ID")

    def handle(self, **options: Any) -> None:
        match options["action"]:
            case "add":
                channel = add_channel(options["product"], options["kind"], options["target"], options["language"])
                self.tell(f"Added channel {channel.pk}.")
            case "list":
                self._list(options["json"])
            case "test":
                send_test(find_channel(options["id"]))
                self.tell("The test was delivered.")
            case "remove":
                remove_channel(find_channel(options["id"]))
                self.tell(f"Removed channel {options['id']}.")

    def _list(self, as_json: bool) -> None:
        rows = [
            {
                "id": channel.pk,
                "product": channel.product and channel.product.name,
                "kind": channel.kind,
                "destination": channel.shown_target,
                "language": channel.language,
                "waiting": channel.deliveries.exclude(due_at=None).count(),
            }
            for channel in Channel.objects.kept().select_related("product")
        ]
        self.stdout.write(json.dumps(rows, ensure_ascii=False) if as_json else format_table(rows))
