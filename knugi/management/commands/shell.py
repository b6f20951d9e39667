from django.core.management.commands import shell

from knugi import api


class Command(shell.Command):
    help = "Django's shell, with Knugi's API imported: see docs/reference/shell.md."

    def get_auto_imports(self) -> list[str]:
        return [*(super().get_auto_imports() or ()), *(f"knugi.api.{name}" for name in api.__all__)]
