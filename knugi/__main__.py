"""The entry point of `manage.py`, `knugi` and `python -m knugi`."""

import os
import sys

from knugi import __version__
from knugi.messages import Refusal


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(__version__)
        return
    os.environ["DJANGO_SETTINGS_MODULE"] = "knugi.settings"
    from django.core.management import execute_from_command_line

    try:
        execute_from_command_line()
    except Refusal as refusal:  # a malformed setting
        sys.exit(str(refusal))


if __name__ == "__main__":
    main()
