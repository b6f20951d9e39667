from argparse import ArgumentParser
from typing import Any

from knugi.management.base import KnugiCommand
from knugi.models import AppSettings
from knugi.products import change_settings


class Command(KnugiCommand):
    help = "Print a global setting, or change it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        names = [field.name for field in AppSettings._meta.fields if field.editable]
        parser.add_argument("name", choices=names, help="the setting")
        parser.add_argument("value", nargs="?", help="its new value; without one, it is printed")

    def handle(self, **options: Any) -> None:
        name, value = options["name"], options["value"]
        settings = AppSettings.load() if value is None else change_settings(**{name: value})
        self.stdout.write(str(getattr(settings, name)))
