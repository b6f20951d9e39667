"""The entry point of `manage.py`, `knugi` and `python -m knugi`."""

import atexit
import gc
import os
import sys
from contextlib import nullcontext

from knugi import __version__
from knugi.demo.folder import throwaway_installation
from knugi.messages import Refusal


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(__version__)
        return
    # Starting up and crawling make many objects and few cycles, so the default collects far too often.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # nor need it collect at all on the way out
    os.environ["DJANGO_SETTINGS_MODULE"] = "knugi.settings"
    from django.core.management import execute_from_command_line

    try:
        # Loading the settings already makes a data folder, so the demo's is chosen first.
        with throwaway_installation() if sys.argv[1:2] == ["demo"] else nullcontext():
            execute_from_command_line()
    except Refusal as refusal:  # a malformed setting
        sys.exit(str(refusal))


if __name__ == "__main__":
    main()
