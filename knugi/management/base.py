"""What the commands share: their base class, and tables for the terminal."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from knugi.failures import EXPECTED, describe


class KnugiCommand(BaseCommand):
    """Ends with one line and a non-zero status when it cannot do its work."""

    # The checks load every screen, which would slow each pass.
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except BrokenPipeError:  # `head` has had enough, and Python's last flush must not complain either
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except EXPECTED as error:
            raise CommandError(describe(error)) from error

    def tell(self, text: object) -> None:
        """Progress and confirmations go to standard error, which leaves standard output to data."""
        self.stderr.write(str(text), style_func=str)


def format_table(rows: Sequence[Mapping[str, object]]) -> str:
    """Columns that line up on a terminal, Japanese included."""
    from wcwidth import wcswidth  # slow to load, and a pass prints no table

    if not rows:
        return "(none)"
    lines = [[name.upper() for name in rows[0]]]
    lines += [["-" if value in (None, "") else " ".join(str(value).split()) for value in row.values()] for row in rows]
    widths = [max(map(wcswidth, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(cell + " " * (width - wcswidth(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        for line in lines
    )
