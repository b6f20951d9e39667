from pathlib import Path
from typing import Any

from django.core.management.commands import makemessages

# Each takes a template as its first argument, as gettext does.
SENTENCE_MAKERS = ["Busy", "Message", "Refusal", "StoredWithoutAccess", "TooComplex", "TooMany", "WebPage"]
SOURCES = ["knugi", "templates"]
# Migrations repeat the models' labels, and the demo's shop has its own languages.
LEFT_OUT = ["knugi/migrations/*", "templates/knugi/demo/*"]


class Command(makemessages.Command):
    help = "Bring the translation catalogues up to date. Run it at the top of a checkout, with `make messages`."

    xgettext_options = [*makemessages.Command.xgettext_options, *(f"--keyword={name}" for name in SENTENCE_MAKERS)]
    # A changed sentence is translated afresh, never guessed from one that looks like it.
    msgmerge_options = [*makemessages.Command.msgmerge_options, "--no-fuzzy-matching"]

    def add_arguments(self, parser: Any) -> None:
        super().add_arguments(parser)
        parser.set_defaults(ignore_patterns=LEFT_OUT, add_location="file", no_obsolete=True, no_wrap=True)

    def find_files(self, root: str) -> list[Any]:
        self.default_locale_path = str(Path("knugi/locale").absolute())
        find = super().find_files
        return [file for source in SOURCES for file in find(source)]
