from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from knugi.crontab.table import Table
from knugi.management.commands import cron
from knugi.messages import Refusal


class Command(cron.Command):
    """Stands in for django-crontab's own command, whose `add` can wipe a crontab."""

    help = "django-crontab's names for the cron command. An installed line calls `crontab run`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["add", "show", "remove", "run"], help="add is cron install")
        parser.add_argument("hash", nargs="?", help="for run: the one in the installed line")

    def handle(self, **options: Any) -> None:
        if options["action"] != "run":
            return super().handle(action="install" if options["action"] == "add" else options["action"])
        with suppress(RuntimeError):  # an unknown hash
            Table().run_job(options["hash"])  # which returns only when run_cron could not take over the process
        raise Refusal("The crontab line could not start run_cron. Run cron remove, then cron install.")
