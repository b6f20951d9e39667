"""The crontab line that reaches this very installation from cron's empty environment."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable

from django.conf import settings
from django.utils.crypto import salted_hmac

from knugi import config
from knugi.messages import Refusal

HOURLY = "0 * * * *"


def crontab_line() -> str:
    return f"{HOURLY} {variables()} {quoted(program())} run_cron {to_log()}"


def jobs_only_line() -> str:
    """The optional second line, which fires named jobs to the minute."""
    return f"* * * * * {variables()} {quoted(program())} run_cron --jobs-only {to_log()}"


def program() -> list[str]:
    """The interpreter's path stays unresolved, since the link is what selects the virtual environment."""
    if config.IS_CHECKOUT:
        return [sys.executable, str(config.PACKAGE_DIR.parent / "manage.py")]
    # -P: cron starts in the home folder, where something else may be named knugi.
    return [sys.executable, "-P", "-m", "knugi"]


def variables() -> str:
    """Settings that only this process's environment holds go to an owner-only file, as they may hold passwords.

    The file is named after its contents, so that showing a line never changes what an installed one does.
    """
    words = f"KNUGI_DATA_DIR={quoted([str(settings.DATA_DIR)])}"
    if not settings.CRON_ENVIRONMENT:
        return words
    text = json.dumps(settings.CRON_ENVIRONMENT, indent=2, sort_keys=True)
    name = f"cron-{salted_hmac(__name__, text).hexdigest()[:10]}.json"
    config.write_once(settings.DATA_DIR / name, text)
    return f"{words} KNUGI_SAVED_ENVIRONMENT={name}"


def to_log() -> str:
    return f">> {quoted([str(settings.DATA_DIR / 'cron.log')])} 2>&1"


def quoted(words: Iterable[str]) -> str:
    """Quoted so that the shell reads the same words with or without cron in front of it."""
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    if "\n" in word:
        raise Refusal("A crontab line cannot name a path with a line break in it: %(path)s", path=repr(word))
    # Cron ends a command at a bare % and may halve doubled backslashes, even in quotes. So each stands alone.
    return "".join(r"\%" if part == "%" else shlex.quote(part) for part in re.split(r"([%\\])", word) if part)


def become_run_cron() -> None:
    """django-crontab's job. It would swallow any failure, so `run_cron` takes over the process and its status."""
    os.execv(sys.executable, [*program(), "run_cron"])
