import json
from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.conf import settings

from knugi.alerts.channels import add_channel, find_channel, remove_channel, rename_channel, send_test, set_digest
from knugi.alerts.undelivered import send_again
from knugi.management.base import KnugiCommand, format_table
from knugi.models.alerts import Channel


class Command(KnugiCommand):
    help = "Add, list, rename, set, test or remove the channels that alerts go to, or resend what failed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add")
        add.add_argument("kind", choices=Channel.Kind.values, help="the kind of channel")
        add.add_argument("target", metavar="DESTINATION", help="e-mail addresses with commas, a URL or a Chatwork room")
        scope = add.add_mutually_exclusive_group(required=True)
        scope.add_argument("--product", help="a name or an id")
        scope.add_argument("--client", metavar="NAME", default="", help="every product of this client")
        scope.add_argument("--all", action="store_true", help="every product, and the work that belongs to none")
        add.add_argument(
            "--language", choices=dict(settings.LANGUAGES), default="en", help="of its messages; default: en"
        )
        add.add_argument("--name", default="", help="what the console calls it")
        add.add_argument("--token", default="", help="Chatwork's API token")
        add.add_argument("--digest", action=BooleanOptionalAction, help="the weekly digest; on, but for a JSON webhook")
        change = actions.add_parser("set")
        change.add_argument("id", type=int, metavar="ID", help="the channel's, as listed")
        change.add_argument(
            "--digest", action=BooleanOptionalAction, required=True, help="whether it gets the weekly digest"
        )
        rename = actions.add_parser("rename")
        rename.add_argument("id", type=int, metavar="ID", help="the channel's, as listed")
        rename.add_argument("name", metavar="NAME", help="its new name")
        actions.add_parser("list").add_argument(
            "--json", action="store_true", help="print one array, with an object for each channel"
        )
        for action in ("test", "resend", "remove"):
            actions.add_parser(action).add_argument("id", type=int, metavar="ID", help="the channel's, as listed")

    def handle(self, **options: Any) -> None:
        match options["action"]:
            case "add":
                values = {key: options[key] for key in ("product", "kind", "target", "language", "name", "token")}
                channel = add_channel(**values, client=options["client"], digest=options["digest"])
                self.tell(f"Added channel {channel.pk}.")
                if channel.service != options["kind"]:
                    self.tell(f"The address is one of {channel.service.label}, so the channel is added as that.")
            case "set":
                set_digest(find_channel(options["id"]), options["digest"])
                self.tell(f"Changed channel {options['id']}.")
            case "rename":
                rename_channel(find_channel(options["id"]), options["name"])
                self.tell(f"Renamed channel {options['id']}.")
            case "list":
                self._list(options["json"])
            case "test":
                send_test(find_channel(options["id"]))
                self.tell("The test was delivered.")
            case "resend":
                self.tell(f"Messages delivered: {send_again(find_channel(options['id']))}")
            case "remove":
                remove_channel(find_channel(options["id"]))
                self.tell(f"Removed channel {options['id']}.")

    def _list(self, as_json: bool) -> None:
        rows = [
            {
                "id": channel.pk,
                "product": channel.product and channel.product.name,
                "kind": channel.service.value,
                "destination": channel.shown_target,
                "language": channel.language,
                "waiting": channel.deliveries.exclude(due_at=None).count(),
                "name": channel.name,
                "digest": channel.digest,
                "client": channel.client or None,
            }
            for channel in Channel.objects.kept().select_related("product")
        ]
        self.stdout.write(json.dumps(rows, ensure_ascii=False) if as_json else format_table(rows))
