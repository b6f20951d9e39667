from argparse import ArgumentParser
from typing import Any

from knugi.crontab import line, table
from knugi.management.base import KnugiCommand


class Command(KnugiCommand):
    help = "Put the hourly line in this user's crontab, show it, or take it out. Other lines are left as they are."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["install", "show", "remove"], help="what to do with the line")

    def handle(self, **options: Any) -> None:
        {"install": self.install, "show": self.show, "remove": self.remove}[options["action"]]()

    def install(self) -> None:
        done = table.install()
        for text in done.replaced:
            self.tell(f"Removed: {text}")
        self.tell("Installed:" if done.is_new else "Already installed:")
        self.stdout.write(done.line)

    def show(self) -> None:
        entries = table.installed()
        for entry in entries:
            self.stdout.write(entry.text)
        if all(entry.jobs_only for entry in entries):
            self.tell(f"The hourly line is not installed. Run cron install, or paste this:\n{line.crontab_line()}")
        if not any(entry.jobs_only for entry in entries):
            self.tell(f"To fire named jobs to the minute, also paste this:\n{line.jobs_only_line()}")

    def remove(self) -> None:
        removed = table.remove()
        self.tell("\n".join(f"Removed: {text}" for text in removed) or "The crontab has no line of this installation.")
